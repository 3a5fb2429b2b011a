-- If schema aidb looks like the work of "mcp-endpoint install": a row for it and one for its private schema, aidb last.
-- Whoever owns either chooses code that every caller runs, so this reads only the system catalogs.
SELECT COALESCE(pg_catalog.substring(COALESCE(pg_catalog.pg_get_function_sqlbody(proc.oid), prosrc), '[0-9][0-9a-z.-]*'), 'unknown'),
       namespace.nspname, pg_catalog.quote_ident(owner.rolname),
       pg_catalog.pg_has_role(owner.oid, datdba, 'MEMBER') AS owns_database,
       caller.rolsuper AND NOT owner.rolsuper AS is_weaker
FROM pg_catalog.pg_namespace AS api
JOIN pg_catalog.pg_proc AS proc ON pronamespace OPERATOR(pg_catalog.=) api.oid AND proname OPERATOR(pg_catalog.=) 'installed_version'
JOIN pg_catalog.pg_namespace AS namespace ON namespace.nspname OPERATOR(pg_catalog.=) ANY ('{aidb, aidb_private}')
JOIN pg_catalog.pg_database ON datname OPERATOR(pg_catalog.=) pg_catalog.current_database()
JOIN pg_catalog.pg_roles AS owner ON owner.oid OPERATOR(pg_catalog.=) namespace.nspowner
JOIN pg_catalog.pg_roles AS caller ON caller.rolname OPERATOR(pg_catalog.=) session_user
WHERE api.nspname OPERATOR(pg_catalog.=) 'aidb'
ORDER BY namespace.nspname DESC
