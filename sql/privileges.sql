-- Who may use what, and what the extension refuses to adopt.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse
SET client_min_messages = warning;

CREATE SCHEMA aidb;
\set VERBOSITY default
\set SHOW_CONTEXT never
CREATE EXTENSION mcp_endpoint;
\set VERBOSITY terse
DROP SCHEMA aidb;

CREATE EXTENSION mcp_endpoint;
BEGIN;
DROP EXTENSION mcp_endpoint;
ALTER ROLE aidb_admins LOGIN;
CREATE EXTENSION mcp_endpoint;
ROLLBACK;

-- Only claims() is open to everyone, and no function follows the caller's search path.
SELECT oid::regprocedure FROM pg_proc
WHERE pronamespace = 'aidb'::regnamespace AND has_function_privilege('public', oid, 'EXECUTE');
SELECT oid::regprocedure FROM pg_proc
WHERE pronamespace = 'aidb'::regnamespace AND probin IS NULL
  AND ('search_path=pg_catalog, pg_temp' = ANY (proconfig)) IS NOT TRUE;

CREATE ROLE regress_outsider;
CREATE ROLE regress_user IN ROLE aidb_users;
CREATE ROLE regress_admin IN ROLE aidb_admins;
CREATE ROLE regress_monitor IN ROLE pg_monitor;
CREATE SCHEMA private;
CREATE TYPE private.grade AS ENUM ('a', 'b');
GRANT USAGE ON SCHEMA private TO regress_admin;

SET ROLE regress_admin;
SELECT aidb.create_sql_tool('graded', '', 'SELECT ${g}', aidb.tool_params(aidb.tool_param('g', 'grade', '')));
SELECT aidb.create_function_tool('pg_backend_pid()');
SELECT aidb.delete_tool('pg_backend_pid');
SELECT name FROM aidb.get_mcp_tools();

-- A user sees every tool, even one with a type that is out of its reach.
SET ROLE regress_user;
SELECT name, input_schema FROM aidb.get_mcp_tools() JOIN aidb.tools USING (name);
SELECT count(*) FROM aidb.endpoint_status;
SELECT aidb.create_sql_tool('mine', '', 'SELECT 1');
SELECT aidb.create_function_tool('pg_backend_pid()');
SELECT aidb.delete_tool('graded');
UPDATE aidb.tool_definitions SET statement = 'SELECT 2';
CREATE TABLE aidb.mine ();

SET ROLE regress_outsider;
SELECT * FROM aidb.tools;
SELECT * FROM aidb.get_mcp_tools();
SELECT * FROM aidb.endpoint_status;

SET ROLE regress_monitor;
SELECT count(*) FROM aidb.endpoint_status;
SELECT * FROM aidb.tools;
RESET ROLE;

-- Look-alikes earlier in the search path are never used.
CREATE FUNCTION private.format_type(oid, integer) RETURNS text LANGUAGE sql AS $$SELECT 'shadowed'$$;
CREATE FUNCTION private.jsonb_strip_nulls(jsonb) RETURNS jsonb LANGUAGE sql AS $$SELECT '"shadowed"'::jsonb$$;
CREATE DOMAIN private.text AS integer;
CREATE TEMP TABLE pg_type ();
SET search_path = private, pg_catalog;
SELECT aidb.create_sql_tool('echo', '', 'SELECT ${t}', aidb.tool_params(aidb.tool_param('t', 'text', '')));
SELECT statement, input_schema FROM aidb.get_mcp_tools() JOIN aidb.tool_definitions USING (name) WHERE name = 'echo';
RESET search_path;

DROP SCHEMA private CASCADE;
DROP ROLE regress_outsider, regress_user, regress_admin, regress_monitor;
DROP EXTENSION mcp_endpoint;
