
-- What each materialized table was made from. Roles reach their own origins
-- through a view, since row security would make pg_dump fail.

-- An origin runs with the rights of whoever refreshes the table. So it counts
-- only while the OID, the name and the owner are all as they were: a new owner,
-- or a table that reuses the OID, inherits nothing.
CREATE TABLE IF NOT EXISTS aidb.origin_definitions (
    relation regclass NOT NULL,
    table_name name NOT NULL,
    author name NOT NULL,
    origin json NOT NULL,
    PRIMARY KEY (relation, author)
);
COMMENT ON TABLE aidb.origin_definitions IS 'What refresh_table runs again';

-- Origins of dropped tables stay within their author's reach, to be deleted.
CREATE OR REPLACE VIEW aidb.materialized_origins WITH (security_barrier) AS
    SELECT relation, table_name, author, origin FROM aidb.origin_definitions
    WHERE author = current_user AND NOT EXISTS (
              SELECT FROM pg_class
              WHERE oid = relation AND relname = table_name AND pg_get_userbyid(relowner) <> author)
       OR (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'aidb.origin_definitions'::regclass);
ALTER VIEW aidb.materialized_origins ALTER author SET DEFAULT current_user;
COMMENT ON VIEW aidb.materialized_origins IS 'The origins of your own materialized tables';

-- This also binds members of pg_write_all_data, whom no grant keeps out. The
-- table's owner is exempt, so that it can restore a dump.
CREATE OR REPLACE FUNCTION aidb_private.guard_origin() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = TG_RELID)
        OR TG_OP = 'DELETE' AND OLD.author = current_user
        OR TG_OP = 'INSERT' AND NEW.author = current_user AND EXISTS (
            SELECT FROM pg_class
            WHERE oid = NEW.relation AND relname = NEW.table_name AND pg_get_userbyid(relowner) = NEW.author
              AND relnamespace = 'materialized'::regnamespace)
    THEN
        RETURN coalesce(NEW, OLD);
    END IF;
    RAISE insufficient_privilege USING MESSAGE = 'only the owner of a materialized table may store or delete its origin';
END
$$;
CREATE OR REPLACE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON aidb.origin_definitions
FOR EACH ROW EXECUTE FUNCTION aidb_private.guard_origin();

-- The endpoint and a dump of 0.1.0 copy origins into the view, and COPY needs a trigger for that.
CREATE OR REPLACE FUNCTION aidb_private.store_origin() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO aidb.origin_definitions VALUES (NEW.*);
    RETURN NEW;
END
$$;
CREATE OR REPLACE TRIGGER store INSTEAD OF INSERT ON aidb.materialized_origins
FOR EACH ROW EXECUTE FUNCTION aidb_private.store_origin();
