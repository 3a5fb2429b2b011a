-- Defining, replacing and deleting SQL tools.
CREATE EXTENSION mcp_endpoint;
\pset format unaligned
\set SHOW_CONTEXT never
CREATE TABLE orders (id serial, item text, amount numeric);

SELECT aidb.create_sql_tool(
    name => 'add_order', description => 'Records a sale',
    sql_statement => 'INSERT INTO orders (amount, item) VALUES (${amount}, ${item}) RETURNING id',
    params => aidb.tool_params(aidb.tool_param('item', 'TEXT', 'What was sold'),
                               aidb.tool_param('amount', 'NUMERIC', 'Its price')),
    read_only => false);
SELECT aidb.create_sql_tool('none-1', 'Empty list', 'SELECT 1', '[]');
SELECT aidb.create_sql_tool('none-2', 'Empty call', 'SELECT 1', aidb.tool_params());
SELECT aidb.create_sql_tool('none-3', 'Null', 'SELECT 1', NULL);
SELECT * FROM aidb.tools ORDER BY name;
SELECT * FROM aidb.get_mcp_tools();
SELECT statement FROM aidb.tool_definitions WHERE name = 'add_order';

-- Defining a tool runs nothing.
SELECT aidb.create_sql_tool('two', '', 'SELECT 1; DROP TABLE orders');
SELECT aidb.create_sql_tool('one', '', 'DROP TABLE orders', read_only => false);
SELECT count(*) FROM orders;

SELECT aidb.create_sql_tool('one', 'Second', 'SELECT 2');
SELECT aidb.create_sql_tool('one', 'Second', 'SELECT 2', replace => true);
SELECT description, read_only, statement FROM aidb.tool_definitions WHERE name = 'one';
SELECT aidb.delete_tool('one');
SELECT aidb.delete_tool('one');

-- Names
SELECT aidb.create_sql_tool('sales.top', '', 'SELECT 1');
SELECT aidb.create_sql_tool(repeat('n', 65), '', 'SELECT 1');
SELECT aidb.create_sql_tool(E'line\n', '', 'SELECT 1');
SELECT aidb.create_sql_tool(NULL, '', 'SELECT 1');
SELECT aidb.create_sql_tool('execute_sql', '', 'SELECT 1', replace => true);
SELECT aidb.create_sql_tool('t', NULL, 'SELECT 1');

-- Parameter lists are checked also when they are written as JSON.
SELECT aidb.create_sql_tool('t', '', 'SELECT 1', '{}');
SELECT aidb.create_sql_tool('t', '', 'SELECT 1', '[null]');
SELECT aidb.create_sql_tool('t', '', 'SELECT ${a}', '[{"name": "a"}]');
SELECT aidb.create_sql_tool('t', '', 'SELECT ${a}', '[{"name": "a", "type": "int), (1"}]');
SELECT aidb.create_sql_tool('t', '', 'SELECT ${a}', '[{"name": "a", "type": "int"}, {"name": "a", "type": "text"}]');
SELECT aidb.create_sql_tool('t', '', $$SELECT '${a}'$$, '[{"name": "a", "type": "int"}]');

-- The definitions are part of a dump.
SELECT 'aidb.tool_definitions'::regclass = ANY (extconfig) AS dumped FROM pg_extension WHERE extname = 'mcp_endpoint';

DROP TABLE orders;
DROP EXTENSION mcp_endpoint;
