SELECT CASE WHEN bytes >= 1024 ^ 3 THEN 'critical' ELSE 'warning' END AS severity,
       bytes AS weight,
       format('%s has %s of WAL left to replay', standby, pg_size_pretty(bytes)) AS evidence,
       'On the standby, check pg_is_wal_replay_paused(), long queries that hold up replay, and its disk and network' AS remedy
FROM wal, LATERAL (
    SELECT format('standby %L (pid %s)', application_name, pid), newest - replay_lsn FROM pg_stat_replication
    UNION ALL
    SELECT 'this standby', newest - pg_last_wal_replay_lsn() WHERE pg_is_in_recovery()
) AS lag (standby, bytes)
WHERE bytes >= 64 * 1024 ^ 2
