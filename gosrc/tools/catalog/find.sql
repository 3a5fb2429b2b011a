SELECT tool_type, read_only, params, statement, xmin, pg_catalog.pg_typeof(tool)::pg_catalog.oid
FROM aidb.tool_definitions AS tool
WHERE name OPERATOR(pg_catalog.=) $1
