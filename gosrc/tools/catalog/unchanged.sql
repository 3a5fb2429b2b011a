-- A failure here means that the tool or the extension's version has changed. The call starts over.
SELECT 1 OPERATOR(pg_catalog./) (EXISTS (
    SELECT FROM aidb.tool_definitions WHERE name OPERATOR(pg_catalog.=) $1 AND xmin OPERATOR(pg_catalog.=) $2
) AND EXISTS (
    SELECT FROM pg_catalog.pg_extension WHERE extname OPERATOR(pg_catalog.=) 'mcp_endpoint' AND extversion OPERATOR(pg_catalog.=) $3
))::pg_catalog.int4
