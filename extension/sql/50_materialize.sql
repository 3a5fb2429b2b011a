
-- What each materialized table was made from.

-- An origin runs with the rights of whoever refreshes the table. So it counts
-- only while the OID, the name and the owner are all as they were: a new owner,
-- or a table that reuses the OID, inherits nothing.
CREATE TABLE IF NOT EXISTS aidb.materialized_origins (
    relation regclass NOT NULL,
    table_name name NOT NULL,
    author name NOT NULL,
    origin json NOT NULL,
    PRIMARY KEY (relation, author)
);
COMMENT ON TABLE aidb.materialized_origins IS 'What refresh_table runs again; each role sees only its own';

-- Origins of dropped tables stay within their author's reach, to be deleted.
ALTER TABLE aidb.materialized_origins ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS very_owner ON aidb.materialized_origins;
CREATE POLICY very_owner ON aidb.materialized_origins
    USING (author = current_user AND NOT EXISTS (
        SELECT FROM pg_class
        WHERE oid = relation AND relname = table_name AND pg_get_userbyid(relowner) <> author))
    WITH CHECK (author = current_user AND EXISTS (
        SELECT FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE pg_class.oid = relation AND relname = table_name AND pg_get_userbyid(relowner) = author
          AND nspname = 'materialized'));

REVOKE ALL ON aidb.materialized_origins FROM PUBLIC;
GRANT SELECT, INSERT, DELETE ON aidb.materialized_origins TO PUBLIC;
