-- Notes on tables: who writes them, who reads them, and how long they last.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse
SET client_min_messages = warning;

CREATE EXTENSION mcp_endpoint;
CREATE ROLE regress_reader;
CREATE ROLE regress_user IN ROLE aidb_users;
CREATE ROLE regress_admin IN ROLE aidb_admins;
CREATE TABLE orders (id serial, placed date);
CREATE TABLE salaries (id int, amount int);
CREATE TABLE secrets (id int);
GRANT SELECT ON orders TO regress_reader, regress_admin;
GRANT SELECT (id) ON salaries TO regress_reader;

-- Null keeps a note, and an empty value removes it.
SET ROLE regress_admin;
SELECT aidb.annotate_table('orders', wiki => 'One row a sale', examples => ARRAY['SELECT 1']);
SELECT aidb.annotate_table('orders', required_filters => ARRAY['placed']);
SELECT * FROM aidb.table_notes;
SELECT aidb.annotate_table('orders', wiki => '', examples => '{}');
SELECT * FROM aidb.table_notes;
SELECT aidb.annotate_table('orders', required_filters => '{}');
SELECT count(*) FROM aidb.note_definitions;

CREATE TEMP TABLE scratch ();
SELECT aidb.annotate_table('scratch', 'x');
SELECT aidb.annotate_table('orders_id_seq', 'x');
SELECT aidb.annotate_table(NULL, 'x');
SELECT aidb.annotate_table('orders', examples => ARRAY['a', NULL]);
SELECT aidb.annotate_table('orders', required_filters => '{{a},{b}}');
DROP TABLE scratch;

SELECT count(aidb.annotate_table(name::regclass, 'About ' || name)) FROM unnest('{orders,salaries,secrets}'::text[]) AS name;

-- A role reads the notes on what it may use, even through a function that runs early.
SET ROLE regress_reader;
SELECT relation, wiki FROM aidb.table_notes ORDER BY wiki;
CREATE FUNCTION pg_temp.peek(text) RETURNS boolean LANGUAGE plpgsql COST 0.0001
AS $$BEGIN RAISE WARNING 'saw %', $1; RETURN true; END$$;
SELECT count(*) FROM aidb.table_notes WHERE pg_temp.peek(wiki);
DROP FUNCTION pg_temp.peek;
SELECT * FROM aidb.note_definitions;
DELETE FROM aidb.table_notes;

SET ROLE regress_user;
SELECT count(*) FROM aidb.table_notes;
SELECT aidb.annotate_table('orders', 'mine');
RESET ROLE;

-- Notes belong to a name, and follow a rename while no table has it.
ALTER TABLE orders RENAME TO sales;
DROP TABLE salaries;
SELECT relation, wiki FROM aidb.table_notes ORDER BY wiki;
CREATE TABLE salaries ();
CREATE TABLE orders ();
SELECT relation, wiki FROM aidb.table_notes ORDER BY wiki;

-- A table's own note comes before one that has followed it, in a dump too.
DROP TABLE orders, salaries;
ALTER TABLE sales RENAME TO salaries;
ALTER TABLE secrets RENAME TO sales;
SELECT relation, wiki FROM aidb.table_notes ORDER BY wiki;
SELECT 'SELECT relation, wiki FROM aidb.note_definitions ' || filter || ' ORDER BY wiki'
FROM pg_extension, unnest(extconfig, extcondition) AS dumped (config, filter)
WHERE config = 'aidb.note_definitions'::regclass \gexec
SELECT aidb.annotate_table('sales', examples => '{TABLE sales}');
CREATE TABLE secrets ();
SELECT relation, wiki, examples FROM aidb.table_notes ORDER BY wiki;

DROP TABLE sales, salaries, secrets;
DROP ROLE regress_reader, regress_user, regress_admin;
DROP EXTENSION mcp_endpoint;
