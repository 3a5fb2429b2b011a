-- The sessions in blocker, in words, oldest first. Postgres hides the state and age of another role's.
SELECT to_json(string_agg(words, ' and '))
FROM (
    SELECT CASE WHEN pid = 0 THEN 'a prepared transaction' ELSE format('pid %s (%s)', pid, concat_ws(', ',
               'role ' || quote_ident(usename), state, 'transaction open for ' || floor(extract(epoch FROM clock_timestamp() - xact_start)) || ' s'))
           END
    FROM blocker LEFT JOIN pg_stat_activity USING (pid)
    ORDER BY xact_start, pid LIMIT 3
) AS oldest (words)
