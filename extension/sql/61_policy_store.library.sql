
-- With the library, a policy is settings of the role.

-- A null setting stands for all.
CREATE OR REPLACE FUNCTION aidb_private.store_policy(holder regrole, setting text, value text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format(CASE WHEN value IS NULL THEN 'ALTER ROLE %s RESET %s' ELSE 'ALTER ROLE %s SET %s = %L' END,
        holder, coalesce('edb.endpoints_mcp_' || setting, 'ALL'), value);
END
$$;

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

-- Holder 0 stands for every role. The ranks are Postgres's: the highest wins.
CREATE OR REPLACE VIEW aidb.policy_entries AS
    SELECT holder, rank, substr(lower(name), length('edb.endpoints_mcp_') + 1) AS name, value
    FROM (
        SELECT 0::oid, 0, key, value FROM jsonb_each_text(aidb_private.server_policy())
        UNION ALL
        SELECT setrole, 1 + 2 * (setrole <> 0)::integer + (setdatabase <> 0)::integer,
               split_part(entry, '=', 1), substr(entry, strpos(entry, '=') + 1)
        FROM pg_db_role_setting, unnest(setconfig) AS entry
        WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
          AND starts_with(lower(entry), 'edb.endpoints_mcp_')
    ) AS entries (holder, rank, name, value);
