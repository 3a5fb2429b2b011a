-- One finding for each root: a session that others wait for, directly or in a chain, and that itself waits for nobody.
-- A wait counts from deadlock_timeout on, as it does for log_lock_waits.
WITH RECURSIVE waiting AS MATERIALIZED (
    SELECT pid, mode, locktype, relation, pg_blocking_pids(pid) AS blockers, clock_timestamp() - waitstart AS waited,
           database = (SELECT oid FROM pg_database WHERE datname = current_database()) AS is_local
    FROM pg_locks WHERE NOT granted
), chain (waiter, blocker) AS (
    SELECT pid, unnest(blockers) FROM waiting WHERE waited > current_setting('deadlock_timeout')::interval
    UNION
    SELECT waiter, unnest(blockers) FROM chain JOIN waiting ON pid = blocker
), longest AS (
    SELECT DISTINCT ON (blocker) blocker AS root, count(*) OVER (PARTITION BY blocker) AS waiters,
           floor(extract(epoch FROM waited)) AS seconds, waiting.*
    FROM chain JOIN waiting ON pid = waiter
    WHERE blocker NOT IN (SELECT pid FROM waiting WHERE blockers <> '{}')
    ORDER BY blocker, waited DESC
)
SELECT CASE WHEN seconds >= 60 THEN 'critical' ELSE 'warning' END AS severity,
       seconds AS weight,
       format('pid %s has waited %s s for %s on %s. %s blocked by pid %s (%s)', longest.pid, seconds, mode,
              coalesce((SELECT oid::regclass::text FROM watched WHERE oid = relation AND is_local), 'a ' || locktype || ' lock'),
              CASE waiters WHEN 1 THEN 'It is' ELSE format('It and %s more are in the end', waiters - 1) END, root,
              CASE WHEN root = 0 THEN 'a prepared transaction' ELSE concat_ws(', ', 'role ' || quote_ident(usename), state,
                  -- A statement can hold a password.
                  'query: ' || left(regexp_replace(query, '(password|secret).*', '\1 ...', 'i'), 200)) END) AS evidence,
       CASE WHEN root = 0 THEN 'Commit or roll back the prepared transaction that pg_prepared_xacts shows'
            ELSE format('Look at the blocker in pg_stat_activity; to end it: SELECT pg_terminate_backend(%s)', root)
       END AS remedy
FROM longest LEFT JOIN pg_stat_activity AS activity ON activity.pid = root
