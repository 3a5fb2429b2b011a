-- The relations with an OID in $1, the tables with one below $2, and their counts for this transaction.
-- Under REPEATABLE READ a row of pg_class can be out of date, so the storage is not taken from it.
SELECT /* mcp_endpoint */ oid, relnamespace::regnamespace, quote_ident(relname), relkind,
    CASE WHEN oid = ANY ($1) THEN pg_relation_filenode(oid) END,
    pg_get_userbyid(relowner), CURRENT_USER, relpersistence,
    pg_stat_get_xact_tuples_inserted(oid), pg_stat_get_xact_tuples_updated(oid), pg_stat_get_xact_tuples_deleted(oid), relhastriggers
FROM pg_class
WHERE oid = ANY ($1) OR oid < $2 AND relkind = ANY ('{r,m}')
