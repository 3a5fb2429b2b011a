
-- Counts of calls, from the file that the Go process replaces every second.

-- Only a superuser may read the file, so this function picks the rows itself.
-- It cannot ask current_user, which is its owner here.
CREATE OR REPLACE FUNCTION aidb_private.read_stat_calls() RETURNS TABLE (
    role text, database text, tool text, calls bigint, errors bigint,
    total_ms double precision, max_ms double precision, rows bigint, bytes bigint, last_call timestamptz)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT role, database, tool, calls, errors, total_us / 1000, max_us / 1000, rows, bytes, last_call
    FROM coalesce(nullif(current_setting('role'), 'none'), session_user) AS reader,
         CAST('pg_stat_tmp/mcp_endpoint_calls.json' AS text) AS path,
         json_to_recordset(CASE WHEN (pg_stat_file(path, true)).size > 0 THEN pg_read_file(path)::json END) AS counted (
             role text, database text, tool text, calls bigint, errors bigint,
             total_us double precision, max_us double precision, rows bigint, bytes bigint, last_call timestamptz)
    WHERE role IN (reader, session_user)
       OR pg_has_role(reader, 'aidb_admins', 'USAGE') OR pg_has_role(reader, 'pg_monitor', 'USAGE')
$$;

CREATE OR REPLACE VIEW aidb.stat_calls AS SELECT * FROM aidb_private.read_stat_calls();
COMMENT ON VIEW aidb.stat_calls IS 'Calls since the endpoint started, by role, database and tool';
