-- A row for each table that is listed or in $1, and then a row for each foreign key, if $1 has tables to join.
-- A key counts only between two of those tables, which is all that link would check, and slowly.
SELECT oid, NULL::oid, name, relnamespace FROM relation WHERE listed AND cardinality($1::oid[]) > 1 OR oid = ANY ($1)
UNION ALL
SELECT conrelid, confrelid, NULL, NULL FROM rule WHERE contype = 'f' AND cardinality($1) > 1
