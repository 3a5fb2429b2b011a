-- The relation named $2 in schema $1. Its size, which takes a lock, is read only for its owner.
SELECT json_build_object(
    'schema', nspname,
    'name', relname,
    'qualified', format('%I.%I', nspname, relname),
    'kind', relkind,
    'owner', pg_get_userbyid(relowner),
    'own', own,
    'filePath', pg_relation_filepath(pg_class.oid),
    'size', CASE WHEN own THEN pg_total_relation_size(pg_class.oid) END,
    'columns', attributes.columns,
    'shape', attributes.shape,
    -- The view shows its owner every origin, so the author is checked here too.
    'origin', (SELECT origin FROM aidb.materialized_origins WHERE relation = pg_class.oid AND table_name = relname AND author = current_user),
    'cascadesTo', (
        SELECT min(conrelid::regclass::text) FROM pg_constraint
        WHERE confrelid = pg_class.oid AND conrelid <> confrelid AND confdeltype IN ('c', 'n', 'd')))
FROM pg_class
JOIN pg_namespace ON pg_namespace.oid = relnamespace,
LATERAL (SELECT pg_get_userbyid(relowner) = current_user AS own) AS ownership,
LATERAL (
    SELECT json_agg(json_build_object('name', attname, 'type', format_type(atttypid, atttypmod)) ORDER BY attnum) AS columns,
           array_agg((attname, atttypid, atttypmod, attcollation, attgenerated) ORDER BY attnum)::text AS shape
    FROM pg_attribute
    WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped
) AS attributes
WHERE nspname = $1 AND relname = $2
