-- The visible columns of the first tables that the statement names.
SELECT json_agg(listing) FROM (
    SELECT named.name, relname AS bare, array_agg(attname ORDER BY attnum) AS columns, array_agg(attribute.name ORDER BY attnum) AS quoted
    FROM named JOIN attribute ON attrelid = oid AND (whole OR granted)
    GROUP BY named.name, relname, position
    ORDER BY position
    LIMIT 8
) AS listing
