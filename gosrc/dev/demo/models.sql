-- The shop's vocabulary. A draft is enough for the customers; the other models are written out.
SELECT aidb.create_semantic_model(aidb.draft_semantic_model('shop.customers'));

SELECT aidb.create_semantic_model($${
    "name": "products", "description": "What is for sale", "source": "shop.products",
    "dimensions": [
        {"name": "name", "expr": "name", "type": "string"},
        {"name": "category", "expr": "category", "type": "string", "description": "coffee, tea or gear"},
        {"name": "price", "expr": "price", "type": "number", "description": "In euros"}],
    "measures": [{"name": "average_price", "agg": "avg", "expr": "price", "description": "In euros"}]
}$$);

SELECT aidb.create_semantic_model($${
    "name": "orders", "description": "One product bought by one customer", "source": "shop.orders",
    "dimensions": [
        {"name": "status", "expr": "status", "type": "string", "description": "placed, shipped or returned"},
        {"name": "ordered_on", "expr": "ordered_on", "type": "time"}],
    "measures": [
        {"name": "count", "agg": "count"},
        {"name": "returns", "agg": "count", "filters": ["status = 'returned'"]},
        {"name": "units", "agg": "sum", "expr": "quantity"},
        {"name": "buyers", "agg": "count_distinct", "expr": "customer_id"},
        {"name": "revenue", "agg": "sum", "description": "In euros, without returns", "filters": ["status <> 'returned'"],
         "expr": "quantity * {products.price}"}],
    "relationships": [
        {"name": "customer", "kind": "many_to_one", "target": "customers", "on": "this.customer_id = customers.id"},
        {"name": "product", "kind": "many_to_one", "target": "products", "on": "this.product_id = products.id"}],
    "segments": [{"name": "open", "filters": [{"member": "orders.status", "op": "equals", "values": ["placed"]}]}]
}$$);

SELECT aidb.create_metric($${
    "name": "return_rate", "description": "The share of orders that came back",
    "kind": {"derived": {"expr": "round({orders.returns} / nullif({orders.count}, 0), 3)"}}
}$$);

SELECT aidb.create_metric($${
    "name": "revenue_per_buyer", "kind": {"ratio": {"numerator": "orders.revenue", "denominator": "orders.buyers"}}
}$$);

SELECT aidb.create_metric($${
    "name": "revenue_growth", "description": "Against the period before", "format": "0.0%",
    "kind": {"offset": {"measure": "orders.revenue", "output": "growth"}}
}$$);
