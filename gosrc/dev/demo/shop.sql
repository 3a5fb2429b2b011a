-- A small shop. Its rows are computed from their numbers, so every demo has the same ones.
CREATE SCHEMA shop;

CREATE TYPE shop.order_status AS ENUM ('placed', 'shipped', 'returned');

CREATE TABLE shop.customers (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    country text NOT NULL
);

CREATE TABLE shop.products (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    category text NOT NULL,
    price numeric(8, 2) NOT NULL
);

CREATE TABLE shop.orders (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer_id integer NOT NULL REFERENCES shop.customers,
    product_id integer NOT NULL REFERENCES shop.products,
    quantity integer NOT NULL CHECK (quantity > 0),
    status shop.order_status NOT NULL DEFAULT 'placed',
    ordered_on date NOT NULL DEFAULT current_date
);

COMMENT ON TABLE shop.customers IS 'People who have an account';
COMMENT ON TABLE shop.products IS 'What is for sale, priced in euros';
COMMENT ON TABLE shop.orders IS 'One product bought by one customer';

INSERT INTO shop.customers (name, country)
SELECT given || ' ' || family, (ARRAY['Brazil', 'Germany', 'India', 'Japan', 'Kenya'])[1 + (i + j) % 5]
FROM unnest(ARRAY['Ada', 'Bruno', 'Chika', 'Dev', 'Elif', 'Femi', 'Greta', 'Hugo']) WITH ORDINALITY AS g (given, i),
     unnest(ARRAY['Costa', 'Iyer', 'Mori', 'Otieno', 'Weber']) WITH ORDINALITY AS f (family, j)
ORDER BY i, j;

INSERT INTO shop.products (name, category, price) VALUES
    ('Espresso beans', 'coffee', 14.50), ('Filter roast', 'coffee', 11.90), ('Decaf blend', 'coffee', 12.40),
    ('Sencha', 'tea', 9.80), ('Assam', 'tea', 7.20), ('Rooibos', 'tea', 6.50),
    ('Hand grinder', 'gear', 49.00), ('Kettle', 'gear', 64.00), ('Scale', 'gear', 27.50), ('Mug', 'gear', 12.00);

INSERT INTO shop.orders (customer_id, product_id, quantity, status, ordered_on)
SELECT 1 + n * n % 211 % 40, 1 + n * n % 97 % 10, 1 + n * 7 % 11 % 3,
       CASE WHEN n > 1950 THEN 'placed' WHEN n % 23 = 0 THEN 'returned' ELSE 'shipped' END::shop.order_status,
       current_date - (2000 - n) / 6
FROM generate_series(1, 2000) AS n;

ANALYZE shop.customers, shop.products, shop.orders;
