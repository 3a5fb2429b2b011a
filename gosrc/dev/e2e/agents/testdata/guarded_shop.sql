-- 100 orders of 3 lines each, and the indirect ways in which one statement changes many rows.
CREATE SCHEMA shop AUTHORIZATION clerk;
GRANT CREATE ON SCHEMA materialized TO clerk;
SET ROLE clerk;
SET search_path = shop;

CREATE TABLE orders (id int PRIMARY KEY, total int NOT NULL DEFAULT 0);
CREATE TABLE lines (id serial PRIMARY KEY, order_id int REFERENCES orders ON DELETE CASCADE);
INSERT INTO orders SELECT generate_series(1, 100);
INSERT INTO lines (order_id) SELECT id FROM orders, generate_series(1, 3);

CREATE FUNCTION raise_all() RETURNS int LANGUAGE sql AS 'UPDATE shop.orders SET total = total + 1; SELECT 1';
CREATE FUNCTION run(command text) RETURNS int LANGUAGE plpgsql AS 'BEGIN EXECUTE command; RETURN 1; END';
CREATE FUNCTION on_event() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM shop.raise_all(); RETURN NULL; END';

CREATE TABLE events (n int);
CREATE TRIGGER raise_all AFTER INSERT ON events FOR EACH ROW EXECUTE FUNCTION on_event();
CREATE TABLE late_events (n int);
CREATE CONSTRAINT TRIGGER raise_all AFTER INSERT ON late_events INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION on_event();

-- A countdown whose every step defers the next.
CREATE TABLE countdown (n int);
CREATE FUNCTION count_down() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SET CONSTRAINTS ALL DEFERRED;
    IF NEW.n > 0 THEN INSERT INTO shop.countdown VALUES (NEW.n - 1); ELSE PERFORM shop.raise_all(); END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER count_down AFTER INSERT ON countdown INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION count_down();

CREATE TABLE stock (shelf int, n int) PARTITION BY LIST (shelf);
CREATE TABLE stock_1 PARTITION OF stock FOR VALUES IN (1);
CREATE TABLE stock_2 PARTITION OF stock FOR VALUES IN (2);
INSERT INTO stock SELECT 1, generate_series(1, 15);

RESET ROLE;
SELECT aidb.create_sql_tool('raise_up_to', 'Raises totals.', 'UPDATE shop.orders SET total = total + 1 WHERE id <= ${last}',
    aidb.tool_params(aidb.tool_param('last', 'int4', 'The last order')), false);
