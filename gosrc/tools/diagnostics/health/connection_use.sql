SELECT CASE WHEN used >= 0.95 * available THEN 'critical' ELSE 'warning' END AS severity,
       used AS weight,
       format('%s of the %s connections open to ordinary roles are in use, most by %I', used, available, busiest) AS evidence,
       'Close idle connections or put a pooler in front; raising max_connections needs a restart' AS remedy
FROM (
    SELECT count(*) AS used, mode() WITHIN GROUP (ORDER BY usename) AS busiest,
           current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
               - coalesce(current_setting('reserved_connections', true)::int, 0) AS available
    FROM pg_stat_activity
    -- The type of another role's backend may be hidden.
    WHERE datid IS NOT NULL AND usesysid IS NOT NULL AND coalesce(backend_type, 'client backend') = 'client backend'
) AS connections
WHERE used >= 0.8 * available
