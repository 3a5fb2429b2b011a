-- A row for each table that is listed or in $1, and then a row for each foreign key, if $1 has tables to join.
SELECT oid, NULL::oid, name, relnamespace FROM relation WHERE listed AND cardinality($1::oid[]) > 1 OR oid = ANY ($1)
UNION ALL
SELECT conrelid, confrelid, NULL, NULL FROM link WHERE cardinality($1) > 1
