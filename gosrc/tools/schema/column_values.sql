-- What the last ANALYZE saw in each column of the target. pg_stats has no row for a column that the caller
-- may not select, and none for a table whose row security applies to the caller.
SELECT attnum,
       CASE WHEN as_list THEN shown END AS common_values,
       CASE WHEN as_list THEN kinds END AS distinct_values,
       CASE WHEN NOT as_list THEN shown END AS range,
       -- Only none and all round to 0 and 1.
       CASE WHEN null_frac IN (0, 1) THEN null_frac ELSE least(greatest(round(null_frac::numeric, 3), 0.001), 0.999)::real END AS null_fraction
FROM target,
LATERAL (
    SELECT DISTINCT ON (attname) * FROM pg_stats WHERE schemaname = nspname AND tablename = relname ORDER BY attname, inherited DESC
) AS stats
JOIN field USING (attname)
JOIN pg_type ON pg_type.oid = atttypid,
-- A domain has the category and the output function of the type under it.
LATERAL (
    SELECT typcategory IN ('B', 'D', 'E', 'I', 'N', 'S', 'T'),
           typoutput::text IN ('int2out', 'int4out', 'int8out', 'float4out', 'float8out', 'numeric_out')
) AS sort (is_scalar, is_number),
LATERAL (
    SELECT CASE WHEN is_scalar THEN most_common_vals::text::text[] END, CASE WHEN is_scalar THEN histogram_bounds::text::text[] END
    OFFSET 0
) AS sample (common, bounds),
-- Numbers and times are better told by their range, unless a short list has them all.
LATERAL (
    SELECT common IS NOT NULL AND (NOT is_number AND typcategory <> 'D' OR bounds IS NULL AND cardinality(common) <= 10),
           CASE WHEN n_distinct > 0 THEN n_distinct::bigint ELSE (-n_distinct * estimated_rows)::bigint END
) AS choice (as_list, kinds),
-- The histogram leaves out the common values, which may lie beyond its ends. Within a year, ISO times sort as text.
LATERAL (
    SELECT array_agg(value ORDER BY
        CASE WHEN is_number OR typcategory = 'D' AND value LIKE '%infinity' THEN value::numeric
             WHEN typcategory = 'D' THEN substring(value FROM '^([0-9]+)-')::numeric * CASE WHEN value LIKE '% BC' THEN -1 ELSE 1 END END,
        CASE WHEN typcategory = 'D' THEN value END COLLATE "C", position)
    FROM unnest(common || bounds[1] || bounds[cardinality(bounds)]) WITH ORDINALITY AS each (value, position)
    WHERE NOT as_list AND value IS NOT NULL
) AS ordering (sorted),
LATERAL (
    SELECT json_agg(CASE
        WHEN typcategory = 'B' THEN to_json(value = 't')
        WHEN typoutput::text ~ '^int[248]out$' AND length(value) <= 15 THEN value::json
        WHEN length(value) > 40 AND NOT is_number THEN to_json(left(value, 40) || '…')
        ELSE to_json(value) END)
    -- Of many different values, a few show well enough how they are written.
    FROM unnest(CASE WHEN NOT as_list THEN ARRAY[sorted[1], sorted[cardinality(sorted)]] WHEN kinds > 50 THEN common[:3] ELSE common[:10] END) AS value
    WHERE value IS NOT NULL
) AS rendering (shown)
-- A foreign table is sampled as its owner, who may read more there than the caller.
WHERE NOT EXISTS (
    WITH RECURSIVE part (id) AS (SELECT $1::oid UNION ALL SELECT unnest(ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = id)) FROM part)
    SELECT FROM part JOIN pg_foreign_table ON ftrelid = id)
