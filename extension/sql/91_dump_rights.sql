
-- Installing must not break a backup that the database's owner makes. pg_dump
-- reads the tables that an extension names, and with no extension all of them.
DO $$
BEGIN
    EXECUTE format('GRANT SELECT ON %s TO pg_database_owner', array_to_string(coalesce(
        (SELECT extconfig FROM pg_extension WHERE extname = 'mcp_endpoint'),
        ARRAY(SELECT oid FROM pg_class WHERE relnamespace = 'aidb'::regnamespace AND relkind IN ('r', 'S')))::regclass[], ', '));
END
$$;
