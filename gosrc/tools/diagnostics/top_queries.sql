-- The top $2 statements of this database by the measure $1.
SELECT count(*) OVER (), json_build_object(
    'query', query, 'queryid', queryid::text, 'role', pg_get_userbyid(userid), 'calls', calls,
    'total_ms', round(total_exec_time::numeric, 1), 'mean_ms', round(mean_exec_time::numeric, 3), 'rows', rows,
    'blocks_hit', shared_blks_hit, 'blocks_read', shared_blks_read, 'temp_blocks', temp_blks_written)
FROM @extschema@.pg_stat_statements
WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
  -- A utility statement keeps its constants, passwords among them. So only what starts like a query
  -- passes, after any plain comments, and not SELECT INTO, which is a utility statement too.
  -- What EXECUTE runs is counted under the text of its PREPARE.
  AND query ~* ($$^([\s(]|--[^\r\n]*[\r\n]|/\*((?!/\*|\*/).)*\*/)*$$
      || $$(select|insert|update|delete|merge|with|values|table|prepare(?=\s+(?!transaction\M)[\w"]))\M$$)
  AND strpos(query, '/* mcp_endpoint */') = 0
  AND regexp_replace(query, $$(insert|merge)\s+into$$, '', 'gi') !~* $$\minto\M$$
ORDER BY CASE $1::text
    WHEN 'total_time' THEN total_exec_time
    WHEN 'mean_time' THEN mean_exec_time
    WHEN 'calls' THEN calls
    WHEN 'rows' THEN rows
    WHEN 'blocks_read' THEN shared_blks_read
    WHEN 'temp_blocks' THEN temp_blks_written
END DESC, queryid
LIMIT $2
