-- A failure here means that the tool has changed. The call starts over.
SELECT 1 OPERATOR(pg_catalog./) (EXISTS (
    SELECT FROM aidb.tool_definitions WHERE name OPERATOR(pg_catalog.=) $1 AND xmin OPERATOR(pg_catalog.=) $2
))::pg_catalog.int4
