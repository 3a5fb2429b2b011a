CREATE EXTENSION mcp_endpoint;
CREATE ROLE bench LOGIN PASSWORD 'bench' IN ROLE aidb_users;

CREATE TABLE wide AS
SELECT n AS id, n * 1000003::bigint AS big, (n / 7.0)::numeric(12, 2) AS amount, 'customer number ' || n AS label,
       timestamptz '2025-01-01 00:00+00' + n * interval '61.5 seconds' AS at, n % 2 = 0 AS even,
       md5(n::text)::uuid AS token, jsonb_build_object('n', n, 'tags', jsonb_build_array('a', 'b')) AS extra
FROM generate_series(1, 10000) AS n;
GRANT SELECT ON wide TO bench;
ANALYZE wide;

SELECT aidb.create_sql_tool('add_one', 'Adds one', 'SELECT ${n} + 1 AS answer',
    aidb.tool_params(aidb.tool_param('n', 'int', 'A number')));
