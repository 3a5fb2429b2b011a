-- Why the caller sees none of the tables in some of the schemas $1.
SELECT to_json(string_agg(format(CASE WHEN usable THEN 'has no grant on any table in schema %s' ELSE 'lacks USAGE on schema %s' END, name), ', and '))
FROM (
    SELECT name, usable FROM source
    WHERE ($1::oid[] = '{}' OR oid = ANY ($1)) AND oid NOT IN (SELECT relnamespace FROM relation WHERE listed) AND oid IN (
        SELECT relnamespace FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND oid NOT IN (TABLE extensions_own))
    ORDER BY nspname LIMIT 5
) AS barred
