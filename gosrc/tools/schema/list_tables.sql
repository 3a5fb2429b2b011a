-- The tables in the schemas $1.
SELECT total, json_build_object(
    'schema', schema, 'name', name, 'kind', kind, 'description', description, 'cached', cached,
    'required_filters', ARRAY(SELECT filter FROM required_filter WHERE filtered = oid ORDER BY filter),
    'estimated_rows', estimated_rows)
FROM (
    SELECT *, count(*) OVER () AS total
    FROM relation
    WHERE listed AND ($1::oid[] = '{}' OR relnamespace = ANY ($1))
    ORDER BY nspname, relname
) AS found
