
-- What only a first install does. An update runs every file but this one.

-- Roles belong to the cluster, so another database or a restored dump may have
-- brought them already. One that somebody can act as is not ours.
DO $$
DECLARE
    role_name text;
BEGIN
    FOREACH role_name IN ARRAY ARRAY['aidb_users', 'aidb_admins'] LOOP
        IF to_regrole(role_name) IS NULL THEN
            EXECUTE format('CREATE ROLE %I NOLOGIN', role_name);
        ELSIF (SELECT rolcanlogin OR rolsuper FROM pg_roles WHERE rolname = role_name) THEN
            RAISE duplicate_object USING
                MESSAGE = format('role "%s" already exists and can log in or is a superuser', role_name),
                HINT = 'Rename that role, or make it NOLOGIN NOSUPERUSER.';
        END IF;
    END LOOP;
END
$$;

CREATE SCHEMA aidb;
COMMENT ON SCHEMA aidb IS 'What the MCP endpoint offers to agents';

-- Built-in tools need no membership, so each object guards itself.
GRANT USAGE ON SCHEMA aidb TO PUBLIC;

CREATE SCHEMA materialized;
COMMENT ON SCHEMA materialized IS 'Tables that agents made from queries, files and URLs';
-- Default privileges may have let somebody create here.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
        FROM pg_namespace, aclexplode(nspacl) AS acl
        WHERE nspname = 'materialized' AND acl.grantee <> nspowner
    LOOP
        EXECUTE format('REVOKE CREATE ON SCHEMA materialized FROM %s', grantee);
    END LOOP;
END
$$;
GRANT USAGE ON SCHEMA materialized TO PUBLIC;
