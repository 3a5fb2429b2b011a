-- Models for TPC-H's tables: the drafts, and the expressions that its questions compute. None holds a subquery.
ALTER TABLE region ADD PRIMARY KEY (r_regionkey);
ALTER TABLE nation ADD PRIMARY KEY (n_nationkey), ADD FOREIGN KEY (n_regionkey) REFERENCES region;
ALTER TABLE part ADD PRIMARY KEY (p_partkey);
ALTER TABLE supplier ADD PRIMARY KEY (s_suppkey), ADD FOREIGN KEY (s_nationkey) REFERENCES nation;
ALTER TABLE customer ADD PRIMARY KEY (c_custkey), ADD FOREIGN KEY (c_nationkey) REFERENCES nation;
ALTER TABLE orders ADD PRIMARY KEY (o_orderkey), ADD FOREIGN KEY (o_custkey) REFERENCES customer;
ALTER TABLE partsupp ADD PRIMARY KEY (ps_partkey, ps_suppkey),
    ADD FOREIGN KEY (ps_partkey) REFERENCES part, ADD FOREIGN KEY (ps_suppkey) REFERENCES supplier;
ALTER TABLE lineitem ADD PRIMARY KEY (l_orderkey, l_linenumber),
    ADD FOREIGN KEY (l_orderkey) REFERENCES orders NOT VALID, ADD FOREIGN KEY (l_partkey, l_suppkey) REFERENCES partsupp NOT VALID,
    ADD FOREIGN KEY (l_partkey) REFERENCES part NOT VALID, ADD FOREIGN KEY (l_suppkey) REFERENCES supplier NOT VALID;

CREATE PROCEDURE pg_temp.model(source regclass, dimensions jsonb DEFAULT '[]', measures jsonb DEFAULT '[]') LANGUAGE sql AS $$
    SELECT aidb.create_semantic_model(draft || jsonb_build_object(
        'dimensions', (draft -> 'dimensions') || dimensions, 'measures', (draft -> 'measures') || measures))
    FROM aidb.draft_semantic_model(source) AS draft
$$;
CALL pg_temp.model('region');
CALL pg_temp.model('nation');
CALL pg_temp.model('part', $$[{"name": "medium_polished", "expr": "p_type LIKE 'MEDIUM POLISHED%'"}]$$);
CALL pg_temp.model('supplier', $$[
    {"name": "nation", "expr": "{nation.n_name}"}, {"name": "complained_of", "expr": "s_comment LIKE '%Customer%Complaints%'"}]$$);
CALL pg_temp.model('customer', '[{"name": "nation", "expr": "{nation.n_name}"}]');
CALL pg_temp.model('orders', $$[{"name": "pressing", "expr": "o_orderpriority IN ('1-URGENT', '2-HIGH')"}]$$);
CALL pg_temp.model('partsupp', '[]', '[
    {"name": "stock_value", "agg": "sum", "expr": "ps_supplycost * ps_availqty"},
    {"name": "suppliers", "agg": "count_distinct", "expr": "ps_suppkey"}]');
CALL pg_temp.model('lineitem', '[
    {"name": "late", "expr": "l_commitdate < l_receiptdate"}, {"name": "sent_in_time", "expr": "l_shipdate < l_commitdate"},
    {"name": "domestic", "expr": "{customer.c_nationkey} = {supplier.s_nationkey}"}]', '[
    {"name": "revenue", "agg": "sum", "expr": "l_extendedprice * (1 - l_discount)"},
    {"name": "charged", "agg": "sum", "expr": "l_extendedprice * (1 - l_discount) * (1 + l_tax)"},
    {"name": "discounts", "agg": "sum", "expr": "l_extendedprice * l_discount"},
    {"name": "profit", "agg": "sum", "expr": "l_extendedprice * (1 - l_discount) - {partsupp.ps_supplycost} * l_quantity"},
    {"name": "mean_quantity", "agg": "avg", "expr": "l_quantity"}, {"name": "mean_price", "agg": "avg", "expr": "l_extendedprice"},
    {"name": "mean_discount", "agg": "avg", "expr": "l_discount"},
    {"name": "pressing", "agg": "count", "filters": ["{orders.pressing}"]},
    {"name": "routine", "agg": "count", "filters": ["NOT {orders.pressing}"]}]');

-- Two tables play a second part, for the questions that compare a row with others of its table.
SELECT aidb.create_semantic_model('{"name": "cheaper", "source": "partsupp", "dimensions": [{"name": "region", "expr": "{region.r_name}"}],
    "relationships": [
        {"name": "supplier", "kind": "many_to_one", "target": "supplier", "on": "this.ps_suppkey = supplier.s_suppkey"},
        {"name": "than", "kind": "many_to_many", "target": "partsupp",
         "on": "this.ps_partkey = partsupp.ps_partkey AND this.ps_supplycost < partsupp.ps_supplycost"}]}');
SELECT aidb.create_semantic_model('{"name": "other_line", "source": "lineitem", "dimensions": [{"name": "late", "expr": "l_commitdate < l_receiptdate"}],
    "relationships": [{"name": "beside", "kind": "many_to_many", "target": "lineitem",
                       "on": "this.l_orderkey = lineitem.l_orderkey AND this.l_suppkey <> lineitem.l_suppkey"}]}');

SELECT aidb.create_metric('{"name": "stock_share", "kind": {"share": {"measure": "partsupp.stock_value"}}}');
SELECT aidb.create_metric($${"name": "from_brazil", "kind": {"derived": {
    "expr": "coalesce({lineitem.revenue | {supplier.nation} = 'BRAZIL'}, 0) / {lineitem.revenue}"}}}$$);
SELECT aidb.create_metric($${"name": "promoted", "kind": {"derived": {
    "expr": "100 * {lineitem.revenue | {part.p_type} LIKE 'PROMO%'} / {lineitem.revenue}"}}}$$);
