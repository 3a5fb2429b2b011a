-- The locks of this backend. pg_locks shows the same, and takes longer to plan.
SELECT /* mcp_endpoint */ locktype, relation, mode, pg_catalog.current_setting('track_counts'),
    pg_catalog.current_setting('transaction_isolation'), pg_catalog.to_regclass('pg_catalog.pg_dist_partition')
FROM pg_catalog.pg_lock_status()
WHERE pid OPERATOR(pg_catalog.=) pg_catalog.pg_backend_pid()
