-- Those of the schemas $1 that the caller may enter.
SELECT count(*) OVER (), to_json(name)
FROM source
WHERE usable AND ($1::oid[] = '{}' OR oid = ANY ($1))
ORDER BY nspname
