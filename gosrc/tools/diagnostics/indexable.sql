-- The tables to index for those with a schema in $1 and a name in $2: each itself or, for partitions, their root once.
-- Only those that the caller sees whole. With each come the keys of its indexes.
SELECT json_agg(json_build_object(
    'scans', scans, 'name', name, 'partitioned', root.relkind = 'p',
    'existing', ARRAY(
        SELECT to_json(ARRAY(SELECT pg_get_indexdef(indexrelid, key, true) FROM generate_series(1, indnkeyatts) AS key))
        FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
        WHERE indrelid = root.oid AND indisvalid AND indpred IS NULL AND relam = (SELECT oid FROM pg_am WHERE amname = 'btree')),
    'searchable', ARRAY(
        SELECT pg_get_indexdef(indexrelid, key, true) FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid, generate_series(1, indnkeyatts) AS key
        WHERE indrelid = root.oid AND indisvalid AND relam IN (SELECT oid FROM pg_am WHERE amname IN ('gin', 'gist')))))
FROM (
    SELECT coalesce(pg_partition_root(id), id) AS root_id, json_agg(scan) AS scans
    FROM unnest($1::name[], $2::name[]) AS scan (schema, relation), LATERAL (
        SELECT oid FROM pg_class WHERE relname = scan.relation AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = scan.schema)
        OFFSET 0) AS class (id)
    GROUP BY 1
) AS scanned,
LATERAL (
    SELECT oid, name, relkind FROM relation
    WHERE oid = root_id AND listed AND whole AND relkind IN ('r', 'p', 'm')
    OFFSET 0
) AS root
