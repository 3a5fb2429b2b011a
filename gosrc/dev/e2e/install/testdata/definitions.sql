-- Tools, notes, models and a metric, as every release can hold them. One table is dropped afterwards.
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE sales (id int PRIMARY KEY, amount int);
CREATE TABLE dropped (id int PRIMARY KEY);
INSERT INTO sales VALUES (1, 10), (2, 30);
CREATE FUNCTION twice(n int) RETURNS int IMMUTABLE RETURN 2 * n;
SELECT aidb.create_sql_tool('feel', 'd', 'SELECT ${m} AS m', aidb.tool_params(aidb.tool_param('m', 'mood', 'd'))),
       aidb.create_function_tool('twice(int)'), aidb.annotate_table('sales', 'In cents.'), aidb.annotate_table('dropped', 'Gone.'),
       aidb.create_semantic_model(aidb.draft_semantic_model('dropped')),
       aidb.create_semantic_model('{"name": "sales", "source": "public.sales", "measures": [{"name": "total", "agg": "sum", "expr": "amount"}]}');
SELECT aidb.create_metric('{"name": "doubled", "kind": {"derived": {"expr": "2 * {sales.total}"}}}');
DROP TABLE dropped;
