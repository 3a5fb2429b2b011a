-- $1 is a schema's name as SQL reads it or, failing that, as it is stored.
SELECT json_build_object('oid', oid, 'name', name, 'usable', usable)
FROM source
WHERE $1::text IN (name, nspname, '"' || nspname || '"') OR lower($1) = name
ORDER BY name = $1 DESC, nspname = $1 DESC
LIMIT 1
