-- The best $3 tables, in the schemas $2, that have all the terms $1.
-- The catalog's own collation would fold the case of ASCII only.
WITH term AS MATERIALIZED (
    SELECT lower(word) AS term FROM unnest($1::text[]) AS word
),
candidate AS MATERIALIZED (
    SELECT * FROM relation WHERE listed AND ($2::oid[] = '{}' OR relnamespace = ANY ($2))
),
-- OFFSET 0 has each text built once for a table, and not once for each term.
searched AS (
    SELECT *,
           lower(relname COLLATE "default") AS in_name,
           lower(description COLLATE "default") AS in_description,
           (SELECT lower(string_agg(attname, ' ') COLLATE "default") FROM attribute
            WHERE attrelid = oid AND (whole OR granted)) AS in_columns,
           (SELECT lower(string_agg(description, ' ') COLLATE "default") FROM pg_description
            WHERE objoid = oid AND classoid = 'pg_class'::regclass AND objsubid > 0
              AND (whole OR has_column_privilege(oid, objsubid::smallint, 'SELECT, INSERT, UPDATE, REFERENCES'))
           ) AS in_comments
    FROM candidate
    OFFSET 0
),
found AS (
    SELECT oid, whole, schema, name, kind, description, cached, estimated_rows, count(*) OVER () AS total
    FROM searched, LATERAL (
        SELECT count(place) = count(*) AS has_all, max(place) AS worst, sum(place) AS overall
        FROM term, LATERAL (
            SELECT CASE
                WHEN strpos(in_name, term) > 0 THEN 1
                -- Only a term with a dot looks at the schema, or "pub" would find all of public.
                WHEN strpos(term, '.') > 0 AND strpos(lower(nspname COLLATE "default") || '.' || in_name, term) > 0 THEN 1
                WHEN strpos(in_description, term) > 0 THEN 2
                WHEN strpos(in_columns, term) > 0 THEN 3
                WHEN strpos(in_comments, term) > 0 THEN 4
                WHEN term = lower(nspname COLLATE "default") THEN 5
            END OFFSET 0
        ) AS hit (place)
    ) AS score
    WHERE has_all
    ORDER BY worst, overall, length(relname), nspname, relname
    LIMIT $3
)
SELECT total, json_build_object(
    'schema', schema, 'name', name, 'kind', kind, 'description', description, 'cached', cached,
    'required_filters', ARRAY(SELECT filter FROM required_filter WHERE filtered = oid ORDER BY filter),
    'estimated_rows', estimated_rows,
    'first_matching_columns', ARRAY(
        SELECT name FROM attribute
        WHERE attrelid = oid AND (whole OR granted) AND EXISTS (
            SELECT FROM term WHERE strpos(lower(concat(attname, ' ', comment) COLLATE "default"), term) > 0)
        ORDER BY attnum
        LIMIT 5))
FROM found
