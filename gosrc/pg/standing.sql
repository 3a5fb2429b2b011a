-- The session's Standing, as an expression over its row of pg_stat_get_activity. A new backend pays for planning each
-- catalog that a statement names, and schema aidb may be missing or a trap. So query_to_xml runs just the queries that apply.
(SELECT json_build_object(
    'superuser', superuser,
    -- One who can only grant the membership, as a role's creator can from PostgreSQL 16 on, does not have it.
    'member', pg_has_role(users, 'USAGE') OR pg_has_role(users, 'MEMBER') AND NOT pg_has_role(users, 'MEMBER WITH ADMIN OPTION'),
    'owner', owner = usesysid OR NOT superuser AND pg_has_role(owner, 'MEMBER'),
    'answers', ARRAY[
        query_to_xml(CASE
            WHEN is_stored THEN 'TABLE aidb.own_policy'
            WHEN to_regnamespace('aidb_private') IS NULL THEN NULL
            WHEN is_trusted IS NOT FALSE THEN
                $$SELECT 'the view aidb.own_policy is missing or closed to it' AS obstacle
                  WHERE NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'mcp_endpoint')$$
            ELSE $$SELECT 'it cannot trust the owner of schema aidb, who must own the database' AS obstacle
                   FROM pg_policy JOIN pg_class ON pg_class.oid = polrelid
                   WHERE relname = 'policy_anchors' AND to_regrole(quote_ident(session_user)) = ANY (polroles)$$
            END, false, false, ''),
        query_to_xml(CASE WHEN NOT is_stored OR current_setting('edb.endpoints_mcp_tools', true) IS NOT NULL THEN format(
            $$SELECT entry FROM pg_db_role_setting, unnest(setconfig) AS entry
              WHERE setrole IN ('0', %L) AND setdatabase IN ('0', %L) AND entry ILIKE 'edb.%%' ORDER BY setrole, setdatabase$$, usesysid, datid)
            END, false, false, '')])
FROM (
    SELECT *, CASE WHEN is_trusted AND has_schema_privilege(schema, 'USAGE') THEN to_regclass('aidb.own_policy') END IS NOT NULL AS is_stored
    FROM (
        SELECT *, owner = usesysid OR NOT superuser AND pg_has_role(owner, 'pg_database_owner', 'MEMBER') AS is_trusted
        FROM (SELECT current_setting('is_superuser') = 'on', to_regrole('aidb_users'), to_regnamespace('aidb'),
                     (SELECT nspowner FROM pg_namespace WHERE nspname = 'aidb') OFFSET 0) AS facts (superuser, users, schema, owner)
    ) AS facts OFFSET 0
) AS facts)
