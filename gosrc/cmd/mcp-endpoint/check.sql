SELECT current_user AS role, pg_catalog.current_database() AS database,
    EXISTS (SELECT FROM pg_catalog.pg_extension WHERE extname = 'mcp_endpoint') AS extension,
    COALESCE((SELECT extversion FROM pg_catalog.pg_extension WHERE extname = 'mcp_endpoint'), (
        SELECT pg_catalog.substring(COALESCE(pg_catalog.pg_get_function_sqlbody(oid), prosrc), '[0-9][0-9a-z.-]*') FROM pg_catalog.pg_proc
        WHERE proname = 'installed_version' AND pronamespace = pg_catalog.to_regnamespace('aidb') LIMIT 1)) AS version,
    COALESCE(pg_catalog.pg_has_role(pg_catalog.to_regrole('aidb_users'), 'USAGE')
        OR pg_catalog.pg_has_role(pg_catalog.to_regrole('aidb_admins'), 'USAGE'), false) AS member,
    (SELECT pg_catalog.count(*) FROM information_schema.tables
     WHERE table_schema NOT IN ('pg_catalog', 'information_schema', 'aidb')
       AND pg_catalog.has_schema_privilege(table_schema, 'USAGE')) AS tables
