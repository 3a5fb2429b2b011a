SELECT aidb.create_sql_tool(
    name => 'top_products',
    description => 'The products with the highest revenue, not counting returns',
    sql_statement => $$
        SELECT p.name, sum(o.quantity) AS sold, sum(o.quantity * p.price) AS revenue
        FROM shop.orders AS o JOIN shop.products AS p ON p.id = o.product_id
        WHERE o.status <> 'returned'
        GROUP BY p.name ORDER BY revenue DESC LIMIT ${count}$$,
    params => aidb.tool_params(aidb.tool_param('count', 'integer', 'How many products', default_value => 5)));

SELECT aidb.create_sql_tool(
    name => 'add_order',
    description => 'Places an order for a customer',
    sql_statement => $$
        INSERT INTO shop.orders (customer_id, product_id, quantity)
        VALUES (${customer_id}, ${product_id}, ${quantity})
        RETURNING id, status$$,
    params => aidb.tool_params(
        aidb.tool_param('customer_id', 'integer', 'Who is buying'),
        aidb.tool_param('product_id', 'integer', 'What they are buying'),
        aidb.tool_param('quantity', 'integer', 'How many', default_value => 1)),
    read_only => false);

CREATE FUNCTION shop.customer_orders(customer_id integer, status shop.order_status DEFAULT NULL)
RETURNS SETOF shop.orders
LANGUAGE sql STABLE AS $$
    SELECT * FROM shop.orders AS o WHERE o.customer_id = $1 AND ($2 IS NULL OR o.status = $2) ORDER BY o.id DESC
$$;
COMMENT ON FUNCTION shop.customer_orders IS 'The orders of one customer, newest first';

SELECT aidb.create_function_tool('shop.customer_orders(integer, shop.order_status)');
