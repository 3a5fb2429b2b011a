-- Without an index that starts with the columns of the key, each delete in the referenced table reads all of this one.
-- A partitioned table has no rows of its own, so each large partition is reported.
SELECT 'info' AS severity,
       reltuples AS weight,
       format('foreign key %I on %s (about %s rows) has no index, so a join or a delete from the table that it references reads all rows',
              conname, conrelid::regclass, reltuples::bigint) AS evidence,
       format('CREATE INDEX CONCURRENTLY ON %s (%s)', conrelid::regclass, (
           SELECT string_agg(quote_ident(attname), ', ' ORDER BY array_position(conkey, attnum))
           FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey))) AS remedy
FROM pg_class JOIN pg_constraint AS key ON conrelid = pg_class.oid
WHERE contype = 'f' AND relkind = 'r' AND reltuples >= 10000 AND conrelid IN (SELECT oid FROM watched)
  -- The finding names the key and its columns, which describe_table shows only to a role that sees both ends.
  AND ((SELECT pg_has_role('pg_read_all_stats', 'USAGE'))
       OR confrelid IN (SELECT oid FROM watched) AND has_table_privilege(conrelid, 'SELECT, INSERT, UPDATE, REFERENCES'))
  -- Postgres copies a key for each partition of the table that it references.
  AND conrelid IS DISTINCT FROM (SELECT conrelid FROM pg_constraint WHERE oid = key.conparentid)
  AND NOT EXISTS (
      SELECT FROM pg_index
      WHERE indrelid = conrelid AND indisvalid
        -- One column of a longer key, such as a tenant, may narrow the search too little, unless the index is unique.
        AND ((indkey::smallint[])[0:cardinality(conkey) - 1] @> conkey OR indisunique AND (indkey::smallint[])[0:indnkeyatts - 1] <@ conkey)
        -- Of partial indexes, only the usual WHERE key IS NOT NULL serves.
        AND (indpred IS NULL OR indpred::text ~ '^[{]NULLTEST .*:nulltesttype 1 '
             AND substring(indpred::text FROM ':varattno ([0-9]+)')::smallint = ANY (conkey)))
