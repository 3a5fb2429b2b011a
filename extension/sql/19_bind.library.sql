
-- Placeholders and syntax, by Postgres's own scanner and parser.

CREATE OR REPLACE FUNCTION aidb_private.bind_statement(statement text, names text[], replacements text[]) RETURNS text
LANGUAGE c STABLE STRICT SET standard_conforming_strings = on
AS 'MODULE_PATHNAME', 'mcp_bind_statement';
