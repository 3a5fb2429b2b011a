-- Tools made from functions.
CREATE EXTENSION mcp_endpoint;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
SET client_min_messages = warning;
CREATE SCHEMA "Shop";
SET search_path = "Shop";

CREATE FUNCTION price(item text, OUT net numeric, INOUT count integer DEFAULT 1)
    STABLE LANGUAGE sql AS 'SELECT 2.5 * count, count';
COMMENT ON FUNCTION price IS 'Prices an item';
CREATE FUNCTION "Total"(date, VARIADIC bigint[]) RETURNS TABLE (n bigint) LANGUAGE sql AS 'SELECT unnest($2)';
CREATE FUNCTION touch() RETURNS void LANGUAGE sql AS '';

SELECT aidb.create_function_tool('price(text, integer)');
SELECT aidb.create_function_tool('"Total"(date, bigint[])', name => 'total');
SELECT aidb.create_function_tool('touch()');
SELECT name, tool_type, read_only, statement, source FROM aidb.tool_definitions ORDER BY name;
SELECT name, jsonb_array_elements(params) FROM aidb.tools ORDER BY name;
SELECT * FROM aidb.get_mcp_tools();

SELECT aidb.create_function_tool('touch()');
SELECT aidb.create_function_tool('touch()', replace => true);

-- A function with its owner's rights is refused while it is open to abuse.
CREATE FUNCTION mighty() RETURNS void SECURITY DEFINER LANGUAGE sql AS '';
SELECT aidb.create_function_tool('mighty()');
REVOKE EXECUTE ON FUNCTION mighty FROM PUBLIC;
SELECT aidb.create_function_tool('mighty()', replace => true);
ALTER FUNCTION mighty SET search_path = pg_catalog, pg_temp;
SELECT aidb.create_function_tool('mighty()', replace => true);
SELECT aidb.delete_tool('mighty');

-- What cannot be a tool
CREATE PROCEDURE tidy() LANGUAGE sql AS '';
CREATE FUNCTION same(anyelement) RETURNS anyelement LANGUAGE sql AS 'SELECT $1';
CREATE FUNCTION shapeless() RETURNS record LANGUAGE sql AS 'SELECT 1, 2';
CREATE FUNCTION on_insert() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE FUNCTION clash(integer, arg1 integer) RETURNS integer LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION spaced("a b" integer) RETURNS integer LANGUAGE sql AS 'SELECT 1';
\set VERBOSITY terse
SELECT aidb.create_function_tool('tidy()');
SELECT aidb.create_function_tool('sum(integer)');
SELECT aidb.create_function_tool('same(anyelement)');
SELECT aidb.create_function_tool('shapeless()');
SELECT aidb.create_function_tool('on_insert()');
SELECT aidb.create_function_tool('clash(integer, integer)');
SELECT aidb.create_function_tool('spaced(integer)');
SELECT aidb.create_function_tool('touch()', 'query');
SELECT aidb.create_function_tool(NULL);

-- A tool does not hold its function back.
DROP SCHEMA "Shop" CASCADE;
SELECT count(*) FROM aidb.get_mcp_tools();

DROP EXTENSION mcp_endpoint;
