-- Defining semantic models: every fault is refused with its path.
CREATE EXTENSION mcp_endpoint;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE TABLE sales (id int PRIMARY KEY, buyer_id int, amount numeric, status text, day date, doc json);
CREATE TABLE buyers (code int, town text);
INSERT INTO sales VALUES (1);
CREATE SEQUENCE runs;
PREPARE define (jsonb) AS SELECT aidb.create_semantic_model('{"name": "sales", "source": "sales"}' || $1);
PREPARE dimension (text) AS SELECT aidb.create_semantic_model(jsonb_set(
    '{"name": "sales", "source": "sales", "dimensions": [{"name": "d"}]}', '{dimensions, 0, expr}', to_jsonb($1)));

SELECT aidb.create_semantic_model(NULL);
SELECT aidb.create_semantic_model('{"name": "sales"}');
EXECUTE define('{"mesures": []}');
EXECUTE define('{"measures": {}}');
EXECUTE define('{"name": "a.b"}');
EXECUTE define('{"name": "This"}');
EXECUTE define('{"source": "public.nothing"}');
EXECUTE define('{"source": "sales; SELECT 1"}');
EXECUTE define('{"primary_key": ["id", "nothing"]}');

-- An expression stays in its brackets, and is never run.
EXECUTE dimension('nextval(''public.runs'') -- a comment');
SELECT is_called FROM runs;
EXECUTE dimension('true) OR (true');
EXECUTE dimension('id, amount');
EXECUTE dimension('1); DROP TABLE sales; SELECT (1');
EXECUTE dimension('id /* open');
EXECUTE dimension('amont');
EXECUTE dimension('sum(amount)');
EXECUTE dimension('generate_series(1, id)');
EXECUTE dimension('(SELECT town FROM buyers)');
EXECUTE dimension('${param:x}');
EXECUTE dimension('doc');
EXECUTE dimension('ARRAY[id]');

EXECUTE define('{"dimensions": [{"name": "d", "expr": "status", "type": "time"}]}');
EXECUTE define('{"dimensions": [{"name": "d", "expr": "day", "grains": ["day", "hour"]}]}');
EXECUTE define('{"dimensions": [{"name": "d", "expr": "id"}], "measures": [{"name": "d", "agg": "count"}]}');
EXECUTE define('{"measures": [{"name": "a", "agg": "count"}, {"name": "b", "agg": "sum", "expr": "status"}]}');
EXECUTE define('{"measures": [{"name": "m", "agg": "median", "expr": "amount"}]}');
EXECUTE define('{"measures": [{"name": "m", "agg": "sum"}]}');
EXECUTE define('{"measures": [{"name": "m", "agg": "count", "filters": ["true", "amount"]}]}');
EXECUTE define('{"measures": [{"name": "m", "agg": {"custom": {"sql": "amount"}}}]}');
EXECUTE define('{"measures": [{"name": "m", "agg": {"custom": {"sql": "(SELECT count(*) FROM public.buyers)"}}}]}');
EXECUTE define('{"measures": [{"name": "m", "agg": {"custom": {"sql": "jsonb_agg(sales)"}}}]}');
EXECUTE define('{"measures": [{"name": "m", "agg": {"custom": {"sql": "jsonb_agg(sales.*)"}}}]}');
EXECUTE define('{"measures": [{"name": "m", "agg": {"custom": {"sql": "sum(amount)"}}, "expr": "amount", "filters": ["true"]}]}');
EXECUTE define('{"measures": [{"name": "m", "agg": {"custom": {"sql": "sum(amount)"}}, "filters": ["amount"]}]}');
EXECUTE define('{"dimensions": [{"name": "d", "expr": "status", "grains": []}], "safety": {"max_pages": 5}}');
EXECUTE define('{"dimensions": [{"name": "d", "expr": "status", "grains": ["day"]}]}');
EXECUTE define('{"dimensions": [{"name": "d", "expr": "status"}, {"name": "day", "expr": "day"}], "default_time": "d"}');
EXECUTE define('{"segments": [{"name": "s", "filters": [{"member": "buyers.x", "op": "is_null", "related": "all"}]}]}');
EXECUTE define('{"segments": [{"name": "s", "filters": [{"member": "buyers.x", "op": "is_null", "or_group": 1.5}]}]}');
EXECUTE define('{"segments": [{"name": "s", "filters": [{"member": "sales.x", "op": "is_null"}]}]}');
EXECUTE define('{"segments": [{"name": "s", "filters": [{"member": "buyers.x", "op": "in", "values": []}]}]}');
EXECUTE define('{"safety": {"required_predicates": ["tenant = ${param:t}"]}}');
EXECUTE define($${"safety": {"required_predicates": ["status = '${param:t}'"]}}$$);
EXECUTE define('{"safety": {"require_filters_on": ["day"]}}');
EXECUTE define('{"safety": {"max_rows": 0}}');
EXECUTE define('{"safety": {"timeout": "soon"}}');

PREPARE roll_up (jsonb) AS SELECT aidb.create_semantic_model(jsonb_set(
    '{"name": "sales", "source": "sales", "dimensions": [{"name": "day", "expr": "day"}], "pre_aggregations": [],
      "measures": [{"name": "count", "agg": "count"}, {"name": "buyers", "agg": "count_distinct", "expr": "buyer_id"}]}',
    '{pre_aggregations, 0}', '{"name": "r", "measures": ["count"]}' || $1));
EXECUTE roll_up('{"measures": ["count", "buyers"], "partition_by": "day.month"}');
EXECUTE roll_up('{"measures": ["day"]}');
EXECUTE roll_up('{"dimensions": ["day.hour"]}');
EXECUTE roll_up('{"dimensions": ["day.week", "day.month"]}');
EXECUTE roll_up('{"refresh": "often"}');
EXECUTE roll_up('{"time_zone": "CET"}');

-- A join is checked as soon as both of its ends exist.
PREPARE relate (text) AS SELECT aidb.create_semantic_model(jsonb_set(
    '{"name": "sales", "source": "sales", "relationships": [{"name": "buyer", "kind": "many_to_one", "target": "buyers"}]}',
    '{relationships, 0, on}', to_jsonb($1)));
EXECUTE relate('this.buyer_id = buyers.id');
EXECUTE define('{"name": "buyers", "source": "buyers"}');
EXECUTE relate('this.buyer_id = buyers.code');
EXECUTE define('{"name": "buyers", "source": "buyers"}');
EXECUTE relate('this.buyer = buyers.code');
EXECUTE relate('buyer_id = buyers.code');
EXECUTE define('{"relationships": [{"name": "r", "kind": "one_to_one", "target": "sales", "on": "true"}]}');
SELECT count(*) FROM pg_prepared_statements WHERE name LIKE 'aidb%';

-- Those who can read a table see its models, and only aidb_admins define them.
CREATE ROLE regress_reader;
CREATE ROLE regress_modeller IN ROLE aidb_admins;
GRANT SELECT (day) ON sales TO regress_reader;
SET ROLE regress_modeller;
EXECUTE define('{"dimensions": [{"name": "day", "expr": "day"}], "safety": {"require_filters_on": ["day"]}}');
SELECT name, source FROM aidb.semantic_models ORDER BY name;
SET ROLE regress_reader;
SELECT name, source FROM aidb.semantic_models;
SELECT name, outline, members FROM aidb.compiled_models WHERE state = 'denied';
SELECT * FROM aidb.model_required_filters;
SELECT * FROM aidb.model_definitions;
EXECUTE define('{}');
SELECT aidb.delete_semantic_model('sales');
RESET ROLE;

SELECT aidb.delete_semantic_model('sales');
SELECT aidb.delete_semantic_model('sales');
DROP TABLE sales, buyers;
SELECT count(*) FROM aidb.semantic_models;

DROP SEQUENCE runs;
DROP ROLE regress_reader, regress_modeller;
DROP EXTENSION mcp_endpoint;
