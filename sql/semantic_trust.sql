-- References between models, and checking models against their tables.
CREATE EXTENSION mcp_endpoint;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE TABLE buyers (id int, town text);
CREATE TABLE sales (id int, buyer_id int, payer_id int, amount int, note text);
PREPARE buyers (jsonb) AS SELECT aidb.create_semantic_model(
    '{"name": "buyers", "source": "buyers", "primary_key": ["id"], "dimensions": [{"name": "town", "expr": "town"}]}' || $1);
PREPARE sales (jsonb) AS SELECT aidb.create_semantic_model(
    '{"name": "sales", "source": "sales", "dimensions": [{"name": "town", "expr": "upper({buyers.town})"}, {"name": "note", "expr": "note"}],
      "measures": [{"name": "total", "agg": "sum", "expr": "amount"}],
      "relationships": [{"name": "buyer", "kind": "one_to_one", "target": "buyers", "on": "this.buyer_id = buyers.id"}]}' || $1);

EXECUTE sales('{}');
EXECUTE buyers('{}');
EXECUTE sales('{"relationships": []}');
EXECUTE sales('{"relationships": [{"name": "r", "kind": "one_to_many", "target": "buyers", "on": "true"}]}');
EXECUTE sales('{"relationships": [
    {"name": "buyer", "kind": "many_to_one", "target": "buyers", "on": "this.buyer_id = buyers.id"},
    {"name": "payer", "kind": "many_to_one", "target": "buyers", "on": "this.payer_id = buyers.id"}]}');
EXECUTE sales('{"measures": [{"name": "m", "agg": "sum", "expr": "{buyers.town}"}]}');
EXECUTE sales('{}');
EXECUTE sales('{"measures": [{"name": "m", "agg": "count", "filters": ["{sales.note} = note"]}]}');
EXECUTE buyers('{"dimensions": [{"name": "town", "expr": "{sales.town}"}]}');
SELECT aidb.create_metric('{"name": "noted", "filter": "note IS NOT NULL", "kind": {"derived": {"expr": "{sales.total}"}}}');

INSERT INTO buyers VALUES (1), (2);
INSERT INTO sales VALUES (1, 1), (2, 2), (3, NULL), (4, NULL);
SELECT count(*) FROM aidb.check_semantic_models();
INSERT INTO buyers VALUES (1);
INSERT INTO sales VALUES (5, 2);
ALTER TABLE sales DROP note, ALTER amount TYPE numeric;
SELECT * FROM aidb.check_semantic_models() ORDER BY 1, 2;
EXECUTE buyers('{"dimensions": []}');
DROP TABLE sales;
SELECT * FROM aidb.check_semantic_models() WHERE problem LIKE 'source%';

DROP TABLE buyers;
DROP EXTENSION mcp_endpoint;
