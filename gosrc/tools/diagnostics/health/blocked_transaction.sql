-- A wait counts from deadlock_timeout on, as it does for log_lock_waits. Statements are left out: they can hold passwords.
SELECT CASE WHEN seconds >= 60 THEN 'critical' ELSE 'warning' END AS severity,
       seconds AS weight,
       format('pid %s has waited %s s for %s on %s, blocked by pid %s', pid, seconds, mode,
              coalesce((SELECT oid::regclass::text FROM watched WHERE oid = relation AND is_local), 'a ' || locktype || ' lock'),
              array_to_string(blockers, ', ')) AS evidence,
       CASE WHEN blockers[1] = 0 THEN 'Commit or roll back the prepared transaction that pg_prepared_xacts shows'
            ELSE format('Look at the blocker in pg_stat_activity; to end it: SELECT pg_terminate_backend(%s)', blockers[1])
       END AS remedy
FROM (
    SELECT pid, mode, locktype, relation, pg_blocking_pids(pid) AS blockers,
           database = (SELECT oid FROM pg_database WHERE datname = current_database()) AS is_local,
           floor(extract(epoch FROM clock_timestamp() - waitstart)) AS seconds
    FROM pg_locks
    WHERE NOT granted AND clock_timestamp() - waitstart > current_setting('deadlock_timeout')::interval
    OFFSET 0
) AS waiting
WHERE blockers <> '{}'
