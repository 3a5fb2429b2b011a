-- Of equal indexes, the one that most depends on is kept.
SELECT 'info' AS severity,
       bytes AS weight,
       format('index %s (%s) repeats %s on %s', indexrelid::regclass, pg_size_pretty(bytes), kept::regclass, indrelid::regclass) AS evidence,
       coalesce(
           (SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', indrelid::regclass, conname)
            FROM pg_constraint WHERE conrelid = indrelid AND conindid = indexrelid AND contype = 'u'),
           format('DROP INDEX %s%s', CASE relkind WHEN 'i' THEN 'CONCURRENTLY ' END, indexrelid::regclass)) AS remedy
FROM (
    SELECT *, first_value(indexrelid) OVER (
        PARTITION BY indrelid, relam, indnkeyatts, indnullsnotdistinct, indimmediate,
            concat_ws('/', indkey, indclass, indcollation, indoption),
            -- pg_get_expr would lock the table. The stored trees differ only in where each part was typed.
            regexp_replace(concat(indexprs, '/', indpred), ':location -?[0-9]+', '', 'g')
        ORDER BY indisprimary DESC, indisreplident DESC, indisunique DESC, relispartition DESC, indexrelid) AS kept
    FROM watched_index
    WHERE indisvalid AND NOT indisexclusion
) AS compared
WHERE indexrelid <> kept AND NOT relispartition
