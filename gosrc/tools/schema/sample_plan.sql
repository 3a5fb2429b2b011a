-- Those of the tables $1 whose values may be shown. One that has at most $3 pages, or no statistics that the caller sees,
-- comes with what to select for each column, or only for those of text if $2. A text is cut at $4 characters.
SELECT json_agg(json_build_object('oid', oid, 'name', name, 'parts', parts, 'columns', (
    SELECT json_agg(json_build_object(
        'number', attnum::text,
        'value', format(CASE WHEN typcategory = 'S' THEN 'pg_catalog.substr(%1$I::pg_catalog.text, 1, %2$s) AS %1$I'
                             WHEN typcategory IN ('B', 'D', 'E', 'I', 'N', 'T') THEN '%I'
                             ELSE 'CASE WHEN pg_catalog.pg_column_size(%1$I) IS NOT NULL THEN true END AS %1$I' END, attname, $4::int),
        'lowest', CASE WHEN has_range THEN format('pg_catalog.min(%I)', attname) ELSE 'NULL' END,
        'highest', CASE WHEN has_range THEN format('pg_catalog.max(%I)', attname) ELSE 'NULL' END))
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid,
         LATERAL (SELECT NOT $2::boolean AND (typcategory = 'S' OR typoutput::text ~ '^(int[248]|float[48]|numeric_|date_|time.*_)out$')) AS sort (has_range)
    WHERE attrelid = found.oid AND attnum > 0 AND NOT attisdropped AND has_column_privilege(attrelid, attnum, 'SELECT')
      AND (typcategory = 'S' OR NOT $2) AND wants_sample)))
FROM unnest($1::oid[]) AS wanted,
LATERAL (SELECT oid, name, nspname, relname, relkind FROM relation WHERE oid = wanted AND relkind <> 'v' OFFSET 0) AS found,
LATERAL (
    WITH RECURSIVE part (id) AS (SELECT wanted UNION SELECT unnest(ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = id)) FROM part)
    SELECT array_agg(id), sum(relpages), bool_or(relkind = 'f')
    FROM part, LATERAL (SELECT relpages, relkind FROM pg_class WHERE oid = id OFFSET 0) AS class
) AS family (parts, pages, has_foreign),
-- Each partition takes a lock, and Postgres has room for only so many.
LATERAL (SELECT relkind <> 'm' AND cardinality(parts) <= 500 AND (pages <= $3 OR NOT EXISTS (
    SELECT FROM pg_stats WHERE schemaname = nspname AND tablename = relname AND inherited = (cardinality(parts) > 1))) OFFSET 0) AS choice (wants_sample)
-- ANALYZE reads a foreign table as its owner, who may see more there than the caller.
WHERE NOT has_foreign
