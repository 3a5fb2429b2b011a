
-- Counts of calls, from the file that the Go process replaces every second.

-- The file holds a name as the bytes of its login, in bytea's escape format, which every encoding can read.
-- They are taken as UTF-8, or else as this database's encoding. A name that it cannot hold stays escaped.
CREATE OR REPLACE FUNCTION aidb_private.counted_name(escaped text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    encoding name;
BEGIN
    FOREACH encoding IN ARRAY ARRAY['UTF8', getdatabaseencoding()] LOOP
        BEGIN
            RETURN convert_from(decode(escaped, 'escape'), encoding);
        EXCEPTION
            WHEN character_not_in_repertoire THEN CONTINUE;
            WHEN untranslatable_character OR undefined_function THEN EXIT;
        END;
    END LOOP;
    RETURN escaped;
END
$$;

-- Only a superuser may read the file, so this function picks the rows itself.
-- It cannot ask current_user, which is its owner here.
CREATE OR REPLACE FUNCTION aidb_private.read_stat_calls() RETURNS TABLE (
    role text, database text, tool text, calls bigint, errors bigint,
    total_ms double precision, max_ms double precision, rows bigint, bytes bigint, last_call timestamptz)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb_private.counted_name(role), aidb_private.counted_name(database), aidb_private.counted_name(tool),
           calls, errors, total_us / 1000, max_us / 1000, rows, bytes, last_call
    FROM coalesce(nullif(current_setting('role'), 'none'), session_user) AS reader,
         CAST('pg_stat_tmp/mcp_endpoint_calls.json' AS text) AS path,
         json_to_recordset(CASE WHEN (pg_stat_file(path, true)).size > 0 THEN pg_read_file(path)::json END) AS counted (
             role text, database text, tool text, calls bigint, errors bigint,
             total_us double precision, max_us double precision, rows bigint, bytes bigint, last_call timestamptz)
    WHERE decode(role, 'escape') IN (SELECT decode(replace(own, E'\\', E'\\\\'), 'escape') FROM unnest(ARRAY[reader, session_user::text]) AS own)
       OR pg_has_role(reader, 'aidb_admins', 'USAGE') OR pg_has_role(reader, 'pg_monitor', 'USAGE')
$$;

CREATE OR REPLACE VIEW aidb.stat_calls AS SELECT * FROM aidb_private.read_stat_calls();
COMMENT ON VIEW aidb.stat_calls IS 'Calls since the endpoint started, by role, database and tool';
