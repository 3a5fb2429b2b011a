-- The best matches for $1, whose parts as SQL reads them are $2, within the schemas $3.
-- SQL's reading wins over the text as typed, and a listed table over a partition or a system table.
SELECT oid, name
FROM (
    SELECT oid, name, rank() OVER (ORDER BY parsed DESC, listed DESC)
    FROM relation,
         LATERAL (SELECT $2::name[] IN (ARRAY[relname], ARRAY[nspname, relname], ARRAY[current_database(), nspname, relname]))
             AS reading (parsed)
    WHERE relname IN (($2::name[])[cardinality($2)], $1::text::name, substr($1, strpos($1, '.') + 1)::name)
      AND (parsed OR $1 IN (relname, nspname || '.' || relname))
      AND ($3::oid[] = '{}' OR relnamespace = ANY ($3))
) AS match
WHERE rank = 1
ORDER BY name
LIMIT 10
