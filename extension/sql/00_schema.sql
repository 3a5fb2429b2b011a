
-- What only a first install does. An update runs every file but this one.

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
