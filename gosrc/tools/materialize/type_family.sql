-- Fails unless $1 is just the name of a type. It is looked up on the caller's search path.
-- A domain has the category and the output function of its base type.
SELECT pg_catalog.json_build_object('category', typcategory, 'output', proname)
FROM pg_catalog.pg_type
JOIN pg_catalog.pg_proc ON pg_proc.oid OPERATOR(pg_catalog.=) typoutput::pg_catalog.oid
WHERE pg_type.oid OPERATOR(pg_catalog.=) $1::pg_catalog.regtype::pg_catalog.oid
