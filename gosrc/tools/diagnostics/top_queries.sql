-- The statements of this database that lack the mark $2, by the measure $1.
SELECT json_build_object(
    'query', query, 'queryid', queryid::text, 'role', pg_get_userbyid(userid), 'calls', calls,
    'total_ms', round(total_exec_time::numeric, 1), 'mean_ms', round(mean_exec_time::numeric, 3), 'rows', rows,
    'blocks_hit', shared_blks_hit, 'blocks_read', shared_blks_read, 'temp_blocks', temp_blks_written)
FROM @extschema@.pg_stat_statements
WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND strpos(query, $2) = 0
ORDER BY CASE $1::text
    WHEN 'total_time' THEN total_exec_time
    WHEN 'mean_time' THEN mean_exec_time
    WHEN 'calls' THEN calls
    WHEN 'rows' THEN rows
    WHEN 'blocks_read' THEN shared_blks_read
    WHEN 'temp_blocks' THEN temp_blks_written
END DESC, queryid
