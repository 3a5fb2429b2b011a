-- Calls through the running endpoint, at $MCP_URL, with curl as the client.
CREATE EXTENSION mcp_endpoint;
\pset format unaligned
\pset tuples_only on
CREATE TABLE orders (id integer GENERATED ALWAYS AS IDENTITY, item text, amount numeric);
CREATE ROLE regress_reader LOGIN PASSWORD 'r' IN ROLE aidb_users;
CREATE ROLE regress_writer LOGIN PASSWORD 'w' IN ROLE aidb_users;
GRANT SELECT ON orders TO regress_reader, regress_writer;
GRANT INSERT ON orders TO regress_writer;
SELECT aidb.create_sql_tool('add_order', 'Records a sale',
    'INSERT INTO orders (item, amount) VALUES (${item}, ${amount}) RETURNING id',
    aidb.tool_params(aidb.tool_param('item', 'text', 'What was sold'),
                     aidb.tool_param('amount', 'numeric', 'Its price', default_value => 1.50)),
    read_only => false);
CREATE FUNCTION times(n integer, factor integer DEFAULT 2) RETURNS integer IMMUTABLE RETURN n * factor;
SELECT aidb.create_function_tool('times(integer, integer)');

\getenv url MCP_URL
SELECT state, reason, url = :'url', pid > 0, started_at <= now(), restarts FROM aidb.endpoint_status;
SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'mcp_endpoint supervisor';

\setenv POST 'curl --silent --show-error --noproxy 127.0.0.1 -H Content-Type:application/json -H Accept:application/json,text/event-stream'

-- The handshake needs no credentials.
\! $POST $MCP_URL -i -d '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"curl","version":"1"}}}' | grep -io -e '^mcp-session-id' -e '"protocolVersion":"[^"]*"'
\! $POST $MCP_URL -w '%{http_code}\n' -d '{"jsonrpc":"2.0","method":"notifications/initialized"}'

\! $POST $MCP_URL -u regress_reader:r -d '{"jsonrpc":"2.0","id":2,"method":"tools/list"}' | grep -oE '"name":"(execute_sql|add_order|times)"'
\! $POST $MCP_URL -u regress_reader:r -d '{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"execute_sql","arguments":{"sql":"SELECT 41 + 1 AS answer"}}}' | grep ^data:
\! $POST $MCP_URL -u regress_reader:wrong -d '{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":"execute_sql","arguments":{"sql":"SELECT 1"}}}' | grep ^data:

-- A tool runs with its caller's grants, and an argument is only ever a value.
\! $POST $MCP_URL -u regress_writer:w -d '{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"add_order","arguments":{"item":"\u0027); DROP TABLE orders; --"}}}' | grep ^data:
\! $POST $MCP_URL -u regress_reader:r -d '{"jsonrpc":"2.0","id":6,"method":"tools/call","params":{"name":"add_order","arguments":{"item":"tea"}}}' | grep ^data:
\! $POST $MCP_URL -u regress_writer:w -d '{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"add_order","arguments":{"item":"tea","colour":"green"}}}' | grep ^data:
SELECT * FROM orders;

-- A function keeps its own defaults, and a deleted tool is gone at once.
\! $POST $MCP_URL -u regress_reader:r -d '{"jsonrpc":"2.0","id":8,"method":"tools/call","params":{"name":"times","arguments":{"n":21}}}' | grep ^data:
SELECT aidb.delete_tool('times');
\! $POST $MCP_URL -u regress_reader:r -d '{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"times","arguments":{"n":21}}}' | grep ^data:

DROP FUNCTION times;
DROP TABLE orders;
DROP ROLE regress_reader, regress_writer;
DROP EXTENSION mcp_endpoint;
