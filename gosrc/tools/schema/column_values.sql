-- What describe_table says of the values that seen.sql finds.
SELECT attnum, rows, exact,
       CASE WHEN as_list THEN shown END AS common_values,
       CASE WHEN as_list THEN kinds END AS distinct_values,
       CASE WHEN as_list THEN (exact AND kinds <= 20 AND NOT any_cut) IS TRUE END AS all_values,
       CASE WHEN NOT as_list THEN shown END AS range,
       -- Only none and all round to 0 and 1.
       CASE WHEN null_frac IN (0, 1) THEN null_frac ELSE least(greatest(round(null_frac::numeric, 3), 0.001), 0.999)::real END AS null_fraction
FROM target, field,
LATERAL (@seen@) AS seen,
-- A domain has the category and the output function of the type under it.
LATERAL (
    SELECT typcategory, typoutput, typoutput::text IN ('int2out', 'int4out', 'int8out', 'float4out', 'float8out', 'numeric_out')
    FROM pg_type WHERE oid = atttypid OFFSET 0
) AS sort (typcategory, typoutput, is_number),
-- Numbers and times are better told by their range, unless a short list has them all.
LATERAL (
    SELECT typcategory IN ('B', 'D', 'E', 'I', 'N', 'S', 'T') AND common IS NOT NULL AND (NOT is_number AND typcategory <> 'D' OR kinds <= 20)
) AS choice (as_list),
-- The histogram leaves out the common values, which may lie beyond its ends. Within a year, ISO times sort as text.
LATERAL (
    SELECT array_agg(value ORDER BY
        CASE WHEN is_number OR typcategory = 'D' AND value LIKE '%infinity' THEN value::numeric
             WHEN typcategory = 'D' THEN substring(value FROM '^([0-9]+)-')::numeric * CASE WHEN value LIKE '% BC' THEN -1 ELSE 1 END END,
        CASE WHEN typcategory = 'D' THEN value END COLLATE "C", position)
    FROM unnest(CASE WHEN rows IS NULL THEN common END || bounds[1] || bounds[cardinality(bounds)]) WITH ORDINALITY AS each (value, position)
    WHERE as_list IS NOT TRUE AND value IS NOT NULL
) AS ordering (sorted),
LATERAL (
    SELECT json_agg(CASE
        WHEN typcategory = 'B' THEN to_json(value = 't')
        WHEN typoutput::text ~ '^int[248]out$' AND length(value) <= 15 THEN value::json
        WHEN is_cut THEN to_json(left(value, 40) || '…')
        ELSE to_json(value) END), bool_or(is_cut)
    -- Of many different values, a few show well enough how they are written.
    FROM unnest(CASE WHEN NOT as_list THEN ARRAY[sorted[1], sorted[cardinality(sorted)]]
                     WHEN kinds <= 20 THEN common || bounds WHEN kinds <= 50 THEN common[:10] ELSE common[:3] END) AS value,
         LATERAL (SELECT length(value) > 40 AND NOT is_number) AS size (is_cut)
    WHERE value IS NOT NULL
) AS rendering (shown, any_cut)
