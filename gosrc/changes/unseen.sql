-- The columns of counters.sql for those OIDs in $1 that exist, though the snapshot has no row of pg_class for them.
-- Under REPEATABLE READ a call can write to a table that another session has made since it began.
SELECT /* mcp_endpoint */ oid, quote_ident(schema), quote_ident(name), CASE type WHEN 'table' THEN 'r' WHEN 'foreign table' THEN 'f' END,
    NULL, NULL, CURRENT_USER, NULL,
    pg_stat_get_xact_tuples_inserted(oid), pg_stat_get_xact_tuples_updated(oid), pg_stat_get_xact_tuples_deleted(oid), true
FROM unnest($1::oid[]) AS oid, pg_identify_object('pg_class'::regclass, oid, 0)
WHERE name IS NOT NULL
