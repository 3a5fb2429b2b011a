-- The first $2 tables in the schemas $1, those with most foreign keys to and from them first.
-- Hidden keys count too, which only affects the order: checking each would take longer than all the rest.
SELECT oid, name, nspname, relname, count(*) OVER ()
FROM relation LEFT JOIN (
    SELECT unnest(ARRAY[conrelid, confrelid]) AS oid, count(*) AS links
    FROM (TABLE declared UNION ALL TABLE lifted) AS either WHERE contype = 'f' AND conparentid = 0
    GROUP BY 1
) AS linked USING (oid)
WHERE listed AND ($1::oid[] = '{}' OR relnamespace = ANY ($1))
ORDER BY links DESC NULLS LAST, nspname, relname
LIMIT $2
