-- The values seen in the column "field" of the table "target". $3 has the tables whose values may be shown, each with
-- its sample or else with null. pg_stats has no row for a column that the caller may not select, nor under row security.
SELECT common, bounds, kinds, null_frac, rows, exact
FROM jsonb_to_record($3::jsonb #> ARRAY[field.attrelid::text, field.attnum::text])
    AS tally (common text[], bounds text[], kinds bigint, null_frac real, rows int, exact boolean)
WHERE rows > 0
UNION ALL (
    SELECT CASE WHEN is_scalar THEN most_common_vals::text::text[] END, CASE WHEN is_scalar THEN histogram_bounds::text::text[] END,
           CASE WHEN n_distinct > 0 THEN n_distinct::bigint ELSE (-n_distinct * target.estimated_rows)::bigint END, null_frac, NULL, false
    FROM pg_stats AS stats,
         LATERAL (SELECT typcategory IN ('B', 'D', 'E', 'I', 'N', 'S', 'T') FROM pg_type WHERE oid = field.atttypid) AS sort (is_scalar)
    WHERE $3 @> jsonb_build_object(field.attrelid, NULL)
      AND schemaname = target.nspname AND tablename = target.relname AND stats.attname = field.attname
    ORDER BY inherited DESC LIMIT 1)
