-- The first $4 columns, of the table $1 or else in the schemas $2, with $3 in their name, comment or note.
WITH candidate AS MATERIALIZED (
    SELECT oid, nspname, relname, schema, name, whole, columns AS notes
    FROM relation LEFT JOIN note ON noted = oid
    WHERE CASE WHEN $1::oid IS NULL THEN listed ELSE oid = $1 END AND ($2::oid[] = '{}' OR relnamespace = ANY ($2))
),
-- One row for a table, so that counting and sorting do not handle one for each column.
matched AS MATERIALIZED (
    SELECT *, ARRAY(
        SELECT attnum FROM attribute
        WHERE attrelid = oid AND (whole OR granted) AND ($3::text = '' OR name = $3
            OR strpos(lower(attname COLLATE "default"), lower($3)) > 0 OR strpos(lower(notes ->> attname COLLATE "default"), lower($3)) > 0
            OR attnum IN (
                SELECT objsubid FROM pg_description
                WHERE objoid = oid AND classoid = 'pg_class'::regclass
                  AND strpos(lower(description COLLATE "default"), lower($3)) > 0))
        ORDER BY attnum) AS numbers
    FROM candidate
)
SELECT total, (
    SELECT json_build_object(
        'schema', schema, 'table', found.name, 'column', name, 'type', type, 'nullable', nullable,
        'description', nullif(concat_ws(' ', comment, nullif(notes ->> attname, comment)), ''))
    FROM attribute WHERE attrelid = oid AND attnum = number)
FROM (
    SELECT oid, schema, name, notes, total, unnest(numbers) AS number
    FROM (SELECT *, sum(cardinality(numbers)) OVER () AS total FROM matched ORDER BY nspname, relname) AS ordered
    LIMIT $4
) AS found
