SELECT current_user AS role, pg_catalog.current_database() AS database,
    EXISTS (SELECT FROM pg_catalog.pg_extension WHERE extname = 'mcp_endpoint')
        OR EXISTS (SELECT FROM pg_catalog.pg_proc WHERE proname = 'installed_version' AND pronamespace = pg_catalog.to_regnamespace('aidb')) AS installed,
    COALESCE(pg_catalog.pg_has_role(pg_catalog.to_regrole('aidb_users'), 'USAGE')
        OR pg_catalog.pg_has_role(pg_catalog.to_regrole('aidb_admins'), 'USAGE'), false) AS member,
    (SELECT pg_catalog.count(*) FROM information_schema.tables
     WHERE table_schema NOT IN ('pg_catalog', 'information_schema', 'aidb')
       AND pg_catalog.has_schema_privilege(table_schema, 'USAGE')) AS tables
