-- The columns that the caller may select of the table that the message $3 ends with, if that is not all of them.
SELECT json_agg(attribute.name ORDER BY attnum)
FROM named JOIN attribute ON attrelid = oid
WHERE right($3, length(relname) + 1) = ' ' || relname AND NOT has_table_privilege(oid, 'SELECT') AND has_column_privilege(oid, attnum, 'SELECT')
