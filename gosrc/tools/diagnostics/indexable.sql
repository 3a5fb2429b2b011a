-- For each table with a schema in $1 and a name in $2, the table to index: itself or, for a partition, its root.
-- Only those that the caller sees whole. With each come the keys of its plain B-tree indexes.
SELECT json_agg(json_build_object(
    'schema', scan.schema, 'relation', scan.relation, 'name', name, 'partitioned', root.relkind = 'p',
    'existing', ARRAY(
        SELECT to_json(ARRAY(SELECT pg_get_indexdef(indexrelid, key, true) FROM generate_series(1, indnkeyatts) AS key))
        FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
        WHERE indrelid = root.oid AND indisvalid AND indpred IS NULL AND relam = (SELECT oid FROM pg_am WHERE amname = 'btree')),
    'searchable', ARRAY(
        SELECT pg_get_indexdef(indexrelid, key, true) FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid, generate_series(1, indnkeyatts) AS key
        WHERE indrelid = root.oid AND indisvalid AND relam IN (SELECT oid FROM pg_am WHERE amname IN ('gin', 'gist')))))
FROM unnest($1::name[], $2::name[]) AS scan (schema, relation)
JOIN pg_namespace AS namespace ON nspname = scan.schema
JOIN pg_class AS class ON relnamespace = namespace.oid AND relname = scan.relation,
LATERAL (
    SELECT oid, name, relkind FROM relation
    WHERE oid = coalesce(pg_partition_root(class.oid), class.oid) AND listed AND whole AND relkind IN ('r', 'p', 'm')
    OFFSET 0
) AS root
