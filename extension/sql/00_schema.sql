\echo Use "CREATE EXTENSION mcp_endpoint" to load this file. \quit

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
