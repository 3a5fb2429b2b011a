-- Finding the tools that no longer resolve, without running any.
CREATE EXTENSION mcp_endpoint;
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;

CREATE SCHEMA app;
CREATE TYPE app.mood AS ENUM ('glad');
CREATE TABLE app.t (a int, b int);
CREATE SEQUENCE app.runs;
CREATE FUNCTION app.gone() RETURNS int RETURN 1;
CREATE FUNCTION app.renamed(n int) RETURNS int RETURN n;
CREATE PROCEDURE app.tidy() LANGUAGE sql AS $$SELECT nextval('app.runs')$$;
SELECT aidb.create_sql_tool('reads', '', 'SELECT b FROM app.t WHERE a = ${a};', aidb.tool_params(aidb.tool_param('a', 'int', ''))),
       aidb.create_sql_tool('writes', '', $$INSERT INTO app.t VALUES (nextval('app.runs'), 2)$$, read_only => false),
       aidb.create_sql_tool('typed', '', 'SELECT ${m}', aidb.tool_params(aidb.tool_param('m', 'app.mood', ''))),
       aidb.create_sql_tool('calls', '', 'CALL app.tidy()', read_only => false),
       aidb.create_sql_tool('unqualified', '', 'TABLE t'),
       aidb.create_function_tool('app.gone()'), aidb.create_function_tool('app.renamed(int)');

-- Bare names are looked up on the session's search path, or on the one given.
SELECT * FROM aidb.check_tools();
SELECT * FROM aidb.check_tools('app');
SET search_path = app;
SELECT * FROM aidb.check_tools();

ALTER TABLE t DROP COLUMN b;
DROP TYPE mood;
DROP FUNCTION gone, renamed;
CREATE FUNCTION renamed(m int) RETURNS int RETURN m;
UPDATE aidb.tool_definitions SET source = $$SELECT 1; SELECT nextval('app.runs')$$ WHERE name = 'unqualified';
SELECT * FROM aidb.check_tools();

-- Nothing has run, and nothing is left behind.
SELECT is_called, (SELECT count(*) FROM pg_prepared_statements), current_setting('search_path') FROM runs;

RESET search_path;
DROP SCHEMA app CASCADE;
DROP EXTENSION mcp_endpoint;
