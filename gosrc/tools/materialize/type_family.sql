-- Fails unless $1 is just the name of a type. It is looked up on the caller's search path.
SELECT pg_catalog.json_build_object('category', typcategory, 'name', typname)
FROM pg_catalog.pg_type
WHERE oid OPERATOR(pg_catalog.=) $1::pg_catalog.regtype::pg_catalog.oid
