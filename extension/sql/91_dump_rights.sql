
-- Installing must not break a backup that the database's owner makes.
DO $$
BEGIN
    EXECUTE format('GRANT SELECT ON %s TO pg_database_owner', (
        SELECT string_agg(oid::regclass::text, ', ') FROM pg_class
        WHERE relnamespace = 'aidb'::regnamespace AND relkind IN ('r', 'S')));
END
$$;
