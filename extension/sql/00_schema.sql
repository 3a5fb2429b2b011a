
-- What only a first install does. An update runs every file but this one.

-- Roles belong to the cluster, so another database or a restored dump may have
-- brought them already. One that somebody can act as is not ours.
DO $$
DECLARE
    role_name text;
BEGIN
    FOREACH role_name IN ARRAY ARRAY['aidb_users', 'aidb_admins'] LOOP
        IF to_regrole(role_name) IS NULL THEN
            BEGIN
                EXECUTE format('CREATE ROLE %I NOLOGIN', role_name);
            EXCEPTION WHEN insufficient_privilege THEN
                RAISE insufficient_privilege USING
                    MESSAGE = format('permission denied to create role "%s"', role_name),
                    HINT = 'Install as a role with CREATEROLE, or have one run CREATE ROLE aidb_users; CREATE ROLE aidb_admins.';
            END;
        ELSIF (SELECT rolcanlogin OR rolsuper FROM pg_roles WHERE rolname = role_name) THEN
            RAISE duplicate_object USING
                MESSAGE = format('role "%s" already exists and can log in or is a superuser', role_name),
                HINT = 'Rename that role, or make it NOLOGIN NOSUPERUSER.';
        END IF;
    END LOOP;
END
$$;

-- Whoever made a schema can plant things in it, so none of ours is ever adopted.
DO $$
DECLARE
    taken name := (SELECT min(nspname) FROM pg_namespace WHERE nspname IN ('aidb', 'aidb_private', 'materialized'));
BEGIN
    IF taken IS NOT NULL THEN
        RAISE duplicate_schema USING
            MESSAGE = format('schema "%s" already exists', taken),
            DETAIL = 'mcp_endpoint makes the schemas aidb, aidb_private and materialized itself.',
            HINT = format('Rename it with ALTER SCHEMA %1$I RENAME TO %1$s_old, or drop it, and try again.', taken);
    END IF;
END
$$;

CREATE SCHEMA aidb;
COMMENT ON SCHEMA aidb IS 'What the MCP endpoint offers to agents';
CREATE SCHEMA aidb_private;
CREATE SCHEMA materialized;
COMMENT ON SCHEMA materialized IS 'Tables that agents made from queries, files and URLs';
