
-- Signing in with OAuth. extension/token_login.c decides who gets in.

SELECT aidb_private.ensure_role('aidb_oauth');

CREATE OR REPLACE FUNCTION aidb.claims() RETURNS jsonb
LANGUAGE c STABLE PARALLEL SAFE
AS 'MODULE_PATHNAME', 'mcp_claims';
COMMENT ON FUNCTION aidb.claims IS 'The verified claims of this session''s OAuth token, or null';

-- For "mcp-endpoint check", which runs as an agent and so cannot read pg_hba.conf.
CREATE OR REPLACE FUNCTION aidb.oauth_rejects_tcp() RETURNS boolean
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
    SELECT coalesce((
        SELECT (type, database, address, auth_method) IS NOT DISTINCT FROM ('host', '{all}'::text[], 'all', 'reject')
        FROM pg_hba_file_rules
        WHERE type <> 'local' AND database <> '{replication}' AND EXISTS (
            SELECT FROM unnest(user_name) AS named
            WHERE CASE left(named, 1)
                WHEN '+' THEN pg_has_role(session_user, to_regrole(quote_ident(substr(named, 2))), 'MEMBER')
                WHEN '/' THEN session_user::text ~ substr(named, 2)
                ELSE named IN ('all', session_user::text) END)
        LIMIT 1), true)
$$;
COMMENT ON FUNCTION aidb.oauth_rejects_tcp IS 'Whether the first host line of pg_hba.conf that names this session''s role rejects it from everywhere';
