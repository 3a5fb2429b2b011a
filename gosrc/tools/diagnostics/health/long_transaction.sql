-- Those open for more than $1 seconds.
SELECT 'warning' AS severity,
       seconds AS weight,
       format('%s has been open for %s s in database %I, holding its locks and keeping dead rows', what, seconds, database) AS evidence,
       remedy
FROM (
    SELECT format('the transaction of pid %s (%I, %s)', pid, usename, state), datname, xact_start,
           format('Have it commit, or run SELECT pg_terminate_backend(%s); idle_in_transaction_session_timeout ends idle ones', pid)
    FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
    UNION ALL
    SELECT format('prepared transaction %L', gid), database, prepared, format('COMMIT PREPARED %L or ROLLBACK PREPARED %1$L', gid)
    FROM pg_prepared_xacts WHERE pg_has_role(owner, 'USAGE') OR pg_has_role('pg_read_all_stats', 'USAGE')
) AS open (what, database, began, remedy),
LATERAL (SELECT floor(extract(epoch FROM clock_timestamp() - began))) AS age (seconds)
WHERE seconds >= $1::int
