
-- Signing in with OAuth through "mcp-endpoint serve". gosrc/pg/token_serve.go decides who gets in.

-- The rest works without this role, so an installer who may not make it goes on.
DO $$
BEGIN
    PERFORM aidb_private.ensure_role('aidb_oauth');
EXCEPTION WHEN insufficient_privilege THEN
    RAISE WARNING 'there is no role "aidb_oauth", so nobody can sign in with OAuth'
        USING HINT = 'A role with CREATEROLE can run CREATE ROLE aidb_oauth.';
END
$$;

-- Setting null brings back the value of the startup packet, which no SQL can change. No parallel worker may do that.
-- Any client can send such a packet, so it counts only for a role whose password "serve" alone has.
CREATE OR REPLACE FUNCTION aidb.claims() RETURNS jsonb
LANGUAGE sql STABLE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT nullif(set_config('mcp_serve.claims', NULL, true), '')::jsonb
    WHERE EXISTS (
        SELECT FROM pg_auth_members
        WHERE roleid = to_regrole('aidb_oauth') AND member = to_regrole(quote_ident(session_user)) AND NOT admin_option);
END;
COMMENT ON FUNCTION aidb.claims IS 'The verified claims of this session''s OAuth token, or null';
