-- What decides whether "serve" lets a session in by token, or by password. $1 is the setting with the claims.
-- From PostgreSQL 16 on, whoever made aidb_oauth is a member with the admin option, and no role for tokens.
SELECT pg_catalog.json_build_object(
    'forTokens', EXISTS (
        SELECT FROM pg_catalog.pg_auth_members
        WHERE roleid OPERATOR(pg_catalog.=) pg_catalog.to_regrole('aidb_oauth') AND member OPERATOR(pg_catalog.=) me.oid AND NOT admin_option),
    'superuser', me.rolsuper,
    'extension', EXISTS (SELECT FROM pg_catalog.pg_extension WHERE extname OPERATOR(pg_catalog.=) 'mcp_endpoint'),
    'claims', pg_catalog.set_config($1, NULL, true))
FROM pg_catalog.pg_roles AS me
WHERE me.rolname OPERATOR(pg_catalog.=) SESSION_USER
