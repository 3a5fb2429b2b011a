-- Autovacuum starts at a fifth by default, so half means that it is behind.
SELECT 'warning' AS severity,
       dead AS weight,
       format('table %s has about %s dead rows to %s live ones', oid::regclass, dead, live) AS evidence,
       format('VACUUM (ANALYZE) %s; if they stay, end long transactions and stale slots', oid::regclass) AS remedy
FROM watched, pg_stat_get_dead_tuples(oid) AS dead, pg_stat_get_live_tuples(oid) AS live
WHERE dead >= 10000 AND dead > live / 2
