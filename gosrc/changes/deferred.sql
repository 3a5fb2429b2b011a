-- The functions of the triggers that can wait for the commit, but for Postgres's own, which write nothing.
-- There are rows only if a table with an OID in $1 has such a trigger. Each says whether its source is about our cursor.
SELECT /* mcp_endpoint */ prosrc ~* 'close[[:space:]]+all|pg_cursor|mcp_endpoint_after'
FROM pg_proc
WHERE oid = ANY (ARRAY(SELECT tgfoid FROM pg_trigger WHERE tgdeferrable AND tgfoid >= 10000))
  AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY ($1) AND tgdeferrable AND tgfoid >= 10000)
