-- A row if schema aidb looks like the work of "mcp-endpoint install": why the session must not use it, or else nothing.
-- Whoever owns the schema chooses code that every caller runs, so this reads only the system catalogs.
SELECT CASE
    WHEN NOT pg_catalog.pg_has_role(nspowner, datdba, 'MEMBER') THEN pg_catalog.format(
        E'schema aidb belongs to role %I, which does not own the database\nHINT: If you trust that role, make it the database''s owner. If not, drop the schema.',
        owner.rolname)
    WHEN caller.rolsuper AND NOT owner.rolsuper THEN pg_catalog.format(
        E'schema aidb belongs to role %I, whose code a superuser must not run\nHINT: Log in as a role that is not a superuser.',
        owner.rolname)
    ELSE '' END
FROM pg_catalog.pg_namespace AS namespace
JOIN pg_catalog.pg_proc ON pronamespace OPERATOR(pg_catalog.=) namespace.oid AND proname OPERATOR(pg_catalog.=) 'installed_version'
JOIN pg_catalog.pg_database ON datname OPERATOR(pg_catalog.=) pg_catalog.current_database()
JOIN pg_catalog.pg_roles AS owner ON owner.oid OPERATOR(pg_catalog.=) nspowner
JOIN pg_catalog.pg_roles AS caller ON caller.rolname OPERATOR(pg_catalog.=) session_user
WHERE nspname OPERATOR(pg_catalog.=) 'aidb'
