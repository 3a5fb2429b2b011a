-- An invoice's deferred trigger adds its lines. A line's deferred trigger stores their sum, once.
CREATE TABLE invoices (id int PRIMARY KEY, total int);
CREATE TABLE invoice_lines (invoice int REFERENCES invoices, amount int);
CREATE FUNCTION add_lines() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO invoice_lines VALUES (NEW.id, 100);
    INSERT INTO invoice_lines VALUES (NEW.id, 20);
    RETURN NULL;
END $$;
CREATE FUNCTION store_total() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE invoices SET total = (SELECT sum(amount) FROM invoice_lines WHERE invoice = NEW.invoice) WHERE id = NEW.invoice AND total IS NULL;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER add_lines AFTER INSERT ON invoices INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION add_lines();
CREATE CONSTRAINT TRIGGER store_total AFTER INSERT ON invoice_lines INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION store_total();

-- A birth's deferred trigger inserts a child, and only then its parent.
CREATE TABLE births (id int);
CREATE TABLE parents (id int PRIMARY KEY);
CREATE TABLE children (parent int REFERENCES parents INITIALLY DEFERRED);
CREATE FUNCTION register() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO children VALUES (NEW.id);
    INSERT INTO parents VALUES (NEW.id);
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER register AFTER INSERT ON births INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION register();

GRANT ALL ON ALL TABLES IN SCHEMA public TO PUBLIC;
