-- The tables with an OID in $1 or below $2, and their counts for this transaction.
SELECT oid, relnamespace::regnamespace, quote_ident(relname), relkind, relfilenode,
    pg_get_userbyid(relowner), CURRENT_USER, relpersistence,
    pg_stat_get_xact_tuples_inserted(oid), pg_stat_get_xact_tuples_updated(oid), pg_stat_get_xact_tuples_deleted(oid)
FROM pg_class
WHERE (oid = ANY ($1) OR oid < $2) AND relkind = ANY ('{r,m,f}')
