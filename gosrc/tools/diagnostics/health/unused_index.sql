-- A unique or exclusion index is needed even if no query scans it, and a small index costs too little to mention.
SELECT 'info' AS severity,
       bytes AS weight,
       format('index %s (%s) on %s has had no scan on this server since statistics began',
              indexrelid::regclass, pg_size_pretty(bytes), indrelid::regclass) AS evidence,
       format('Unless it is new, or a standby or a rare job needs it: DROP INDEX CONCURRENTLY %s', indexrelid::regclass) AS remedy
FROM watched_index
WHERE relkind = 'i' AND indisvalid AND NOT (indisunique OR indisexclusion OR relispartition)
  AND bytes >= 1024 * 1024 AND pg_stat_get_numscans(indexrelid) = 0
