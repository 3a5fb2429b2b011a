
-- The installation itself: its version, roles and objects.

COMMENT ON SCHEMA aidb_private IS 'Helpers of the functions in schema aidb, which any release may change';

-- The program reads the version from this function's text, without running it.
CREATE OR REPLACE FUNCTION aidb.installed_version() RETURNS text
IMMUTABLE SET search_path = pg_catalog, pg_temp RETURN '@VERSION@';

-- Roles belong to the cluster, so another database or a restored dump may have
-- brought them already. One that can log in, or is a superuser, is not ours.
CREATE OR REPLACE FUNCTION aidb_private.ensure_role(role_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regrole(role_name) IS NULL THEN
        EXECUTE format('CREATE ROLE %I NOLOGIN', role_name);
    ELSIF (SELECT rolcanlogin OR rolsuper FROM pg_roles WHERE rolname = role_name) THEN
        RAISE duplicate_object USING
            MESSAGE = format('role "%s" already exists and can log in or is a superuser', role_name),
            HINT = 'Rename that role, or make it NOLOGIN NOSUPERUSER.';
    END IF;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE insufficient_privilege USING
        MESSAGE = format('permission denied to create role "%s"', role_name),
        HINT = 'Install as a role with CREATEROLE, or have one run CREATE ROLE aidb_users; CREATE ROLE aidb_admins.';
END
$$;
SELECT aidb_private.ensure_role('aidb_users'), aidb_private.ensure_role('aidb_admins');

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
