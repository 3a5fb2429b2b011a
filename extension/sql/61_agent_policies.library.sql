
-- Each agent with the policy that applies to it in this database.

-- The server's value of each policy setting. Where this session has its own, the
-- server's is only in the configuration files, which take a superuser to read.
CREATE OR REPLACE FUNCTION aidb_private.server_policy() RETURNS jsonb
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_object_agg(name, CASE
        WHEN source IN ('default', 'configuration file', 'command line') THEN current_setting(name)
        ELSE coalesce(
            (SELECT file.setting FROM pg_file_settings AS file WHERE lower(file.name) = own.name ORDER BY seqno DESC LIMIT 1),
            concat(boot_val, unit))
        END)
    FROM pg_settings AS own
    WHERE starts_with(name, 'edb.endpoints_mcp_') AND context = 'superuser'
$$;

-- pg_has_role would not do: it is true for every superuser.
CREATE OR REPLACE VIEW aidb.agents AS
    WITH RECURSIVE members AS (
        SELECT member FROM pg_auth_members WHERE roleid = to_regrole('aidb_users')
        UNION
        SELECT below.member FROM pg_auth_members AS below JOIN members ON below.roleid = members.member
    ), server AS MATERIALIZED (
        SELECT aidb_private.server_policy() AS policy
    )
    SELECT rolname::text AS role, rolcanlogin AS can_login, applied.*
    FROM members JOIN pg_roles ON oid = member, server,
    LATERAL (
        -- The last entry for a name wins, so they are ordered as Postgres ranks them.
        SELECT jsonb_object_agg(substr(lower(name), length('edb.endpoints_mcp_') + 1), value ORDER BY rank) AS policy
        FROM (
            SELECT 0, key, value FROM jsonb_each_text(server.policy)
            UNION ALL
            SELECT 1 + 2 * (setrole <> 0)::integer + (setdatabase <> 0)::integer,
                   split_part(entry, '=', 1), substr(entry, strpos(entry, '=') + 1)
            FROM pg_db_role_setting, unnest(setconfig) AS entry
            WHERE setrole IN (0, member) AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
              AND starts_with(lower(entry), 'edb.endpoints_mcp_')
        ) AS entries (rank, name, value)
    ) AS merged,
    jsonb_to_record(merged.policy) AS applied (
        tools text, call_timeout text, max_rows text, max_result_bytes text, reply_budget text,
        max_rows_changed text, allow_ddl text, confirm_changes text,
        calls_per_minute text, allowed_addresses text, log_calls text, log_sql text, ddl_lock_timeout text);
COMMENT ON VIEW aidb.agents IS 'The members of aidb_users, each with the policy that applies to it in this database';
