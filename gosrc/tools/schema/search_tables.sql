-- The tables in the schemas $2 that match the terms $1: the best $3 of those with all, or else the best $4 of those with some.
-- search_tables.go expands @word. The catalog's own collation would fold the case of ASCII only.
WITH term AS MATERIALIZED (
    SELECT typed, lower(typed) AS term, lower(stem) AS stem,
           ARRAY(SELECT lower(part) FROM unnest(parts) AS part) AS parts, lower(word) AS word
    FROM json_to_recordset($1::json) AS given (typed text, stem text, parts text[], word text)
),
candidate AS MATERIALIZED (
    SELECT oid, whole, nspname, relname, description, notes
    FROM relation LEFT JOIN (
        SELECT noted, concat_ws(' ', wiki, array_to_string(examples, ' '), (SELECT string_agg(value, ' ') FROM jsonb_each_text(columns))) AS notes
        FROM note) AS texts ON noted = oid
    WHERE listed AND ($2::oid[] = '{}' OR relnamespace = ANY ($2))
),
-- OFFSET 0 has each text built once for a table, and not once for each term.
searched AS (
    SELECT *, lower(relname COLLATE "default") AS in_name, lower(description COLLATE "default") AS in_description,
           lower(columns COLLATE "default") AS in_columns, lower(comments COLLATE "default") AS in_comments
    FROM (
        SELECT *,
               (SELECT string_agg(attname, ' ') FROM attribute WHERE attrelid = oid AND (whole OR granted)) AS columns,
               (SELECT concat_ws(' ', string_agg(description, ' '), notes) FROM pg_description
                WHERE objoid = oid AND classoid = 'pg_class'::regclass AND objsubid > 0
                  AND (whole OR has_column_privilege(oid, objsubid::smallint, 'SELECT, INSERT, UPDATE, REFERENCES'))) AS comments
        FROM candidate OFFSET 0) AS texts
    OFFSET 0
),
scored AS MATERIALIZED (
    SELECT oid, nspname, relname, score.*
    FROM searched, LATERAL (
        SELECT array_agg(typed) FILTER (WHERE place IS NULL) AS missing, max(place) AS worst, sum(place) AS overall
        FROM term, LATERAL (
            SELECT CASE
                WHEN @word(relname, in_name)@ THEN 1
                -- Only a term with a dot looks at the schema, or "pub" would find all of public.
                WHEN strpos(term, '.') > 0 AND strpos(lower(nspname COLLATE "default") || '.' || in_name, term) > 0 THEN 1
                WHEN @word(description, in_description)@ THEN 2
                WHEN @word(columns, in_columns)@ THEN 3
                WHEN @word(comments, in_comments)@ THEN 4
                WHEN term = lower(nspname COLLATE "default") THEN 5
                WHEN in_name LIKE ANY (parts) THEN 6
                WHEN in_description LIKE ANY (parts) THEN 7
                WHEN in_columns LIKE ANY (parts) THEN 8
                WHEN in_comments LIKE ANY (parts) THEN 9
            END OFFSET 0
        ) AS hit (place)
    ) AS score
    WHERE worst IS NOT NULL
),
complete AS (
    SELECT EXISTS (SELECT FROM scored WHERE missing IS NULL)
),
found AS (
    SELECT oid AS id, missing, count(*) OVER () AS total
    FROM scored
    WHERE missing IS NULL OR NOT (TABLE complete)
    ORDER BY cardinality(missing), worst, overall, length(relname), nspname, relname
    LIMIT CASE WHEN (TABLE complete) THEN $3::int ELSE $4::int END
)
SELECT total, (
    SELECT json_object_agg(key, value) FROM json_each(json_build_object(
        'schema', schema, 'name', name, 'kind', kind, 'description', description, 'cached', cached,
        'required_filters', ARRAY(SELECT filter FROM required_filter WHERE filtered = oid ORDER BY filter),
        'estimated_rows', estimated_rows,
        'first_matching_columns', ARRAY(
            SELECT name FROM attribute
            WHERE attrelid = oid AND (whole OR granted) AND EXISTS (
                SELECT FROM term, lower(concat_ws(' ', attname, comment, (SELECT columns FROM note WHERE noted = id) ->> attname) COLLATE "default") AS folded
                WHERE folded LIKE ANY (parts) OR folded ~ word)
            ORDER BY attnum
            LIMIT 5),
        'missing_words', missing))
    WHERE key <> 'missing_words' OR missing IS NOT NULL)
FROM found, LATERAL (SELECT oid, whole, schema, name, kind, description, cached, estimated_rows FROM relation WHERE oid = id OFFSET 0) AS shown
