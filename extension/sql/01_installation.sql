
-- What the scripts need to know of the installation itself.

COMMENT ON SCHEMA aidb_private IS 'Helpers of the functions in schema aidb, which any release may change';

-- The program reads the version from this function's text, without running it.
CREATE OR REPLACE FUNCTION aidb.installed_version() RETURNS text
IMMUTABLE SET search_path = pg_catalog, pg_temp RETURN '@VERSION@';

-- Our schemas, and the tables, views and functions that we have put there. kind and target are as GRANT takes them.
CREATE OR REPLACE FUNCTION aidb_private.objects()
RETURNS TABLE (classoid oid, objoid oid, name name, kind text, target text, owner regrole, acl aclitem[], initprivs aclitem[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT classoid, objoid, name, kind, target, owner, acl, initprivs
    FROM (
        SELECT tableoid, oid, relname, 'TABLE', oid::regclass::text, relowner, coalesce(relacl, acldefault('r', relowner))
        FROM pg_class WHERE relnamespace = 'aidb'::regnamespace AND relkind IN ('r', 'v')
        UNION ALL
        SELECT tableoid, oid, proname, 'ROUTINE', oid::regprocedure::text, proowner, coalesce(proacl, acldefault('f', proowner))
        FROM pg_proc WHERE pronamespace IN ('aidb'::regnamespace, 'aidb_private'::regnamespace)
        UNION ALL
        SELECT tableoid, oid, nspname, 'SCHEMA', nspname, nspowner, coalesce(nspacl, acldefault('n', nspowner))
        FROM pg_namespace WHERE nspname IN ('aidb', 'aidb_private', 'materialized')
    ) AS objects (classoid, objoid, name, kind, target, owner, acl)
    LEFT JOIN (SELECT * FROM pg_init_privs WHERE objsubid = 0) AS initial USING (classoid, objoid)
    LEFT JOIN pg_extension AS extension ON extname = 'mcp_endpoint'
    WHERE CASE WHEN extension.oid IS NULL THEN pg_has_role(owner, 'USAGE')
               ELSE (classoid, objoid) IN (SELECT classid, objid FROM pg_depend WHERE refobjid = extension.oid AND deptype = 'e') END
$$;
