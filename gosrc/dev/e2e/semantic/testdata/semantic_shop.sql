-- Few rows, each of which trips some naive query: repeated amounts, null keys and groups, times near midnight.
CREATE SCHEMA shop;
CREATE TABLE shop.customers (id int PRIMARY KEY, region text);
CREATE TABLE shop.orders (
    id int PRIMARY KEY, customer_id int, amount int, status text, placed timestamptz, ship_on date,
    tenant_id text DEFAULT 'acme');
CREATE TABLE shop.items (id int PRIMARY KEY, order_id int, kind text);
CREATE TABLE shop.refunds (id int PRIMARY KEY, customer_id int, amount int);
INSERT INTO shop.customers VALUES (1, 'east'), (2, NULL), (3, 'west'), (4, 'north');
INSERT INTO shop.orders VALUES
    (1, 1, 100, 'paid', '2025-03-29 23:30+00', '2025-03-01'),
    (2, 1, 100, 'void', '2025-03-30 22:30+00', '2025-03-01'),
    (3, 2, 30, NULL, '2025-03-31 23:59:59.9995+00', '2025-03-31'),
    (4, NULL, 7, 'paid', '2025-04-01 00:00+00', '2025-04-01');
INSERT INTO shop.items VALUES (1, 1, 'a'), (2, 1, 'a'), (3, 2, 'a'), (4, 3, 'b');
INSERT INTO shop.refunds VALUES (1, 1, 5), (2, 1, 5), (3, 2, 3), (4, 3, 9);

SELECT aidb.create_semantic_model($${
    "name": "orders", "description": "Sales", "source": "shop.orders",
    "dimensions": [
        {"name": "status", "expr": "status", "type": "string"},
        {"name": "placed", "expr": "placed", "type": "time"},
        {"name": "ship_on", "expr": "ship_on", "type": "time", "grains": ["day", "month"]},
        {"name": "wall_clock", "expr": "placed AT TIME ZONE 'UTC' -- no zone", "type": "time", "grains": ["hour", "day"]},
        {"name": "large", "expr": "amount >= 100", "type": "bool"}],
    "measures": [
        {"name": "revenue", "agg": "sum", "expr": "amount", "format": "0.00"},
        {"name": "count", "agg": "count", "expr": "id"},
        {"name": "paid_count", "agg": "count", "filters": ["status = 'paid'"]},
        {"name": "latest", "agg": "max", "expr": "placed"}],
    "relationships": [{"name": "customer", "kind": "many_to_one", "target": "customers", "on": "this.customer_id = customers.id"}],
    "segments": [{"name": "paid", "filters": [{"member": "orders.status", "op": "equals", "values": ["paid"]}]}]}$$);
SELECT aidb.create_semantic_model($${
    "name": "customers", "source": "shop.customers",
    "dimensions": [{"name": "region", "expr": "region", "type": "string"}],
    "measures": [{"name": "count", "agg": "count"}]}$$);
SELECT aidb.create_semantic_model($${
    "name": "items", "source": "shop.items",
    "dimensions": [{"name": "kind", "expr": "kind", "type": "string"}],
    "measures": [{"name": "count", "agg": "count"}],
    "relationships": [{"name": "order", "kind": "many_to_one", "target": "orders", "on": "this.order_id = orders.id"}]}$$);
SELECT aidb.create_semantic_model($${
    "name": "refunds", "source": "shop.refunds",
    "measures": [{"name": "total", "agg": "sum", "expr": "amount"}],
    "relationships": [{"name": "customer", "kind": "many_to_one", "target": "customers", "on": "this.customer_id = customers.id"}]}$$);

SELECT aidb.create_metric('{"name": "paid_share", "kind": {"ratio": {"numerator": "orders.paid_count", "denominator": "orders.count"}}}');
SELECT aidb.create_metric('{"name": "per_paid", "kind": {"ratio": {"numerator": "orders.count", "denominator": "orders.paid_count"}}}');
SELECT aidb.create_metric('{"name": "net", "kind": {"derived": {"expr": "{orders.revenue} - {refunds.total}"}}}');
SELECT aidb.create_metric('{"name": "net_per_order", "kind": {"derived": {"expr": "{net} / {orders.count}"}}}');

GRANT USAGE ON SCHEMA shop TO PUBLIC;
GRANT SELECT ON ALL TABLES IN SCHEMA shop TO analyst;
