-- The functions of the triggers that can wait for the commit, but for Postgres's own, which write nothing.
-- There are rows only if a table with an OID in $1 has such a trigger. Each says whether it might close our cursor.
SELECT /* mcp_endpoint */ prosrc ~* 'close[[:space:]]+all|pg_cursor|mcp_endpoint_after' OR $2 AND EXISTS (
    -- A caller who may write functions could hide that in a helper or in dynamic SQL. A superuser needs no such trick.
    SELECT FROM pg_proc AS own
    WHERE own.oid >= 16384 AND pg_has_role(session_user, own.proowner, 'MEMBER') AND current_setting('is_superuser') = 'off'
      AND own.pronamespace::regnamespace::text NOT IN ('aidb', 'aidb_private')
      AND regexp_replace(own.prosrc, '\mdo\s+(update|nothing)\M', '', 'gi') ~* '\m(close|execute|create|do)\M')
FROM pg_proc
WHERE oid = ANY (ARRAY(SELECT tgfoid FROM pg_trigger WHERE tgdeferrable AND tgfoid >= 10000))
  AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY ($1) AND tgdeferrable AND tgfoid >= 10000)
