-- Of equal indexes, the one that would be hardest to drop is kept.
-- A foreign key is tied to one index. If that one must go, the remedy makes the key again, which ties it to the kept one.
SELECT 'info' AS severity,
       bytes AS weight,
       format('index %s (%s) repeats %s on %s', indexrelid::regclass, pg_size_pretty(bytes), kept::regclass, indrelid::regclass) AS evidence,
       concat_ws('; ',
           drop_keys,
           coalesce(
               (SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', indrelid::regclass, conname)
                FROM pg_constraint WHERE conrelid = indrelid AND conindid = indexrelid AND contype = 'u'),
               format('DROP INDEX %s%s', CASE WHEN relkind = 'i' AND drop_keys IS NULL THEN 'CONCURRENTLY ' END, indexrelid::regclass)),
           add_keys || format(' /* in one transaction; the keys then use %s */', kept::regclass)) AS remedy
FROM (
    SELECT *, first_value(indexrelid) OVER (
        PARTITION BY indrelid, relam, indnkeyatts, indnullsnotdistinct, indimmediate,
            concat_ws('/', indkey, indclass, indcollation, indoption),
            -- pg_get_expr would lock the table. The stored trees differ only in where each part was typed.
            regexp_replace(concat(indexprs, '/', indpred), ':location -?[0-9]+', '', 'g')
        ORDER BY indisprimary DESC, indisreplident DESC, indexrelid IN (SELECT conindid FROM pg_constraint WHERE contype = 'f') DESC,
            indisunique DESC, relispartition DESC, indexrelid) AS kept
    FROM watched_index
    WHERE indisvalid AND NOT indisexclusion
    OFFSET 0
) AS compared,
LATERAL (
    SELECT string_agg(format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname), '; ' ORDER BY oid) AS drop_keys,
           string_agg(format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid)), '; ' ORDER BY oid) AS add_keys,
           bool_or(conrelid NOT IN (SELECT oid FROM watched)) AS has_hidden_key
    FROM pg_constraint WHERE contype = 'f' AND conindid = indexrelid AND conparentid = 0
) AS tied
WHERE indexrelid <> kept AND NOT relispartition AND has_hidden_key IS NOT TRUE
