SELECT tool_type, read_only, params, statement FROM aidb.tool_definitions WHERE name OPERATOR(pg_catalog.=) $1
