SELECT 'warning' AS severity,
       bytes AS weight,
       format('index %s on %s is invalid, so no query uses it', indexrelid::regclass, indrelid::regclass) AS evidence,
       format(CASE relkind
           WHEN 'I' THEN 'Index each partition, then ALTER INDEX %s ATTACH PARTITION each of those indexes'
           ELSE 'Unless it is still being built: REINDEX INDEX CONCURRENTLY %s, or drop it'
       END, indexrelid::regclass) AS remedy
FROM watched_index
WHERE NOT indisvalid AND NOT EXISTS (
    SELECT FROM pg_stat_progress_create_index WHERE datname = current_database() AND relid = indrelid)
