-- This runs under the caller's search path.
SELECT pg_catalog.json_build_object(
    'schema', extnamespace::pg_catalog.regnamespace,
    'usable', pg_catalog.has_schema_privilege(extnamespace, 'USAGE'))
FROM pg_catalog.pg_extension
WHERE extname OPERATOR(pg_catalog.=) $1::pg_catalog.name
