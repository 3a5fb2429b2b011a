-- Defining metrics.
CREATE EXTENSION mcp_endpoint;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE TABLE sales (amount int, day date);
CREATE TABLE costs (amount int);
SELECT aidb.create_semantic_model(aidb.draft_semantic_model('costs'));
SELECT aidb.create_semantic_model('{"name": "sales", "source": "sales", "measures": [
    {"name": "total", "agg": "sum", "expr": "amount"}, {"name": "last", "agg": "max", "expr": "day"}]}');
PREPARE derive (text, text) AS
    SELECT aidb.create_metric(jsonb_build_object('name', $1, 'kind', jsonb_build_object('derived', jsonb_build_object('expr', $2))));

EXECUTE derive('a', '{sales.total} * 2');
EXECUTE derive('b', '{a} + 0.5');
SELECT aidb.create_metric('{"name": "c", "kind": {"ratio": {"numerator": "b", "denominator": "sales.total"}}}');
EXECUTE derive('half', '{a} / 2 /* a/b */ + ({sales.last} - date ''2025/01/01'')');
SELECT name, sql_type FROM aidb.metrics ORDER BY name;

EXECUTE derive('a', '{c} + 1');
EXECUTE derive('d', '{d}');
EXECUTE derive('d', '{sales.totl}');
EXECUTE derive('d', '1');
EXECUTE derive('d', 'sum({a})');
EXECUTE derive('d', '{a}) + (1');
EXECUTE derive('d', '{a} + amount');
SELECT aidb.create_metric('{"name": "d", "kind": {}}');
SELECT aidb.create_metric('{"name": "d", "kind": {"ratio": {"numerator": "a"}}}');
SELECT aidb.create_metric('{"name": "d", "kind": {"ratio": {"numerator": "a", "denominator": "sales.last"}}}');

PREPARE define (jsonb) AS SELECT aidb.create_metric('{"name": "d"}' || $1);
EXECUTE define('{"kind": {"cumulative": {"measure": "sales.total", "window": "forever"}}}');
EXECUTE define('{"kind": {"cumulative": {"measure": "sales.total", "window": {"trailing": {"periods": 0}}}}}');
EXECUTE define('{"kind": {"cumulative": {"measure": "sales.total", "window": {"grain_to_date": {"grain": "decade"}}}}}');
EXECUTE define('{"kind": {"cumulative": {"measure": "sales.last", "agg": "avg"}}}');
EXECUTE define('{"kind": {"cumulative": {"measure": "sales.total", "window": {"trailing": {"periods": 7, "grain": "days"}}}}}');
EXECUTE define('{"kind": {"cumulative": {"measure": "sales.total", "period_agg": "avg"}}}');
EXECUTE define('{"kind": {"cumulative": {"measure": "sales.last", "period_agg": "average"}}}');
EXECUTE define('{"fill_gaps": "yes", "kind": {"derived": {"expr": "{a}"}}}');
EXECUTE define('{"hidden": 1, "kind": {"derived": {"expr": "{a}"}}}');
EXECUTE derive('d', '{a}::money');
EXECUTE define('{"kind": {"offset": {"measure": "sales.total", "periods": -1}}}');
EXECUTE define('{"kind": {"offset": {"measure": "sales.total", "output": "ratio"}}}');
EXECUTE define('{"kind": {"offset": {"measure": "sales.last", "output": "growth"}}}');
EXECUTE define('{"kind": {"share": {"measure": "sales.total", "over": ["metric_time", "costs.amount", "costs.amount.day"]}}}');
EXECUTE define('{"kind": {"share": {"measure": "sales.total", "over": ["metric_time.month", "metric_time.fortnight"]}}}');
EXECUTE define('{"kind": {"share": {"measure": "sales.total", "over": ["costs.amount..day"]}}}');
EXECUTE derive('words', '{a}::text');
EXECUTE define('{"kind": {"offset": {"measure": "words", "output": "growth"}}}');
SELECT aidb.delete_metric('words');
EXECUTE define('{"kind": {"share": {"measure": "sales.total"}, "offset": {"measure": "sales.total"}}}');
EXECUTE define('{"kind": {"ratio": {"numerator": {"member": "a", "filter": "amount"}, "denominator": "a"}}}');
EXECUTE define('{"filter": "day IS NULL", "kind": {"ratio": {"numerator": "a", "denominator": "costs.count"}}}');
EXECUTE derive('d', '{ a | true) OR (true }');
EXECUTE derive('d', '{ a | {costs.amount} > 1 }');

-- A measure's time and snapshot name dimensions of its model.
PREPARE measure (jsonb) AS SELECT aidb.create_semantic_model(jsonb_build_object(
    'name', 'stock', 'source', 'sales', 'measures', jsonb_build_array('{"name": "n", "agg": "count"}' || $1),
    'dimensions', '[{"name": "day", "expr": "day"}, {"name": "amount", "expr": "amount"}]'::jsonb));
EXECUTE measure('{"time": "amount"}');
EXECUTE measure('{"snapshot": {"pick": "last"}}');
EXECUTE measure('{"snapshot": {"time": "amount"}}');
EXECUTE measure('{"snapshot": {"time": "day", "pick": "max"}}');
EXECUTE measure('{"snapshot": {"time": "day", "per": ["amount", "day"]}}');
EXECUTE measure('{"time": "day", "snapshot": {"time": "day", "pick": "first", "per": ["amount"]}}');
SELECT aidb.delete_semantic_model('stock');

-- A metric is hidden with any table below it, also one that arrives later.
CREATE ROLE regress_reader;
GRANT SELECT ON sales TO regress_reader;
SET ROLE regress_reader;
SELECT count(*) FROM aidb.metrics;
EXECUTE derive('d', '{a}');
RESET ROLE;
EXECUTE derive('b', '{a} - {costs.sum_amount}');
SET ROLE regress_reader;
SELECT name FROM aidb.metrics ORDER BY name;
RESET ROLE;
-- Deleting that table's model does not bring it back.
SELECT aidb.delete_semantic_model('costs');
SET ROLE regress_reader;
SELECT name FROM aidb.metrics ORDER BY name;
RESET ROLE;

SELECT aidb.delete_metric('c');
SELECT aidb.delete_metric('c');

DROP TABLE sales, costs;
DROP ROLE regress_reader;
DROP EXTENSION mcp_endpoint;
