-- The invalid indexes, newest first, on the caller's tables that the statement names, itself or through an index.
SELECT json_agg(indexrelid::regclass ORDER BY indexrelid DESC)
FROM pg_index JOIN pg_class ON oid = indrelid
WHERE NOT indisvalid AND relkind <> 'p' AND pg_has_role(relowner, 'USAGE')
  AND indrelid IN (SELECT coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = id), id) FROM meant)
  AND NOT EXISTS (SELECT FROM pg_stat_progress_create_index WHERE datname = current_database() AND relid = indrelid)
