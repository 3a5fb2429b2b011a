-- One line for each of the tables $1, in that order, with more detail if $2, and with labels and comments if there are samples $3.
-- A key of one column stands beside it.
SELECT 0, (
    WITH key AS MATERIALIZED (
        SELECT conkey, concat_ws(' ', 'PK', caveat) AS mark, columns, 0::oid AS position FROM rule WHERE conrelid = target.oid AND contype = 'p'
        UNION ALL
        SELECT conkey, concat_ws(' ', format('-> %s(%s)', confrelid::regclass, array_to_string(referenced_columns, ', ')), caveat), columns, oid
        FROM link WHERE conrelid = target.oid
    ),
    part AS (
        SELECT 1 AS section, attnum::bigint AS position, concat_ws(' ',
            name,
            CASE WHEN atttypid IN ('varchar'::regtype, 'timestamp'::regtype, 'timestamptz'::regtype, 'time'::regtype)
                THEN replace(replace(regexp_replace(type, '^timestamp(.*) with time zone', E'timestamptz\\1'),
                    ' without time zone', ''), 'character varying', 'varchar')
                ELSE type
            END,
            (SELECT string_agg(mark, ' ' ORDER BY position) FROM key WHERE conkey = ARRAY[attnum]),
            CASE WHEN $3::jsonb IS NOT NULL THEN '{' || coalesce(
                (SELECT array_to_string((array_agg(quote_literal(enumlabel) ORDER BY enumsortorder))[:20], ', ') || CASE WHEN count(*) > 20 THEN ', …' ELSE '' END
                 FROM pg_enum WHERE enumtypid = ANY (layers)),
                (SELECT string_agg(quote_literal(label), ', ') || CASE WHEN bool_and(exact) THEN '' ELSE ', …' END
                 FROM (@seen@) AS seen, unnest(common || bounds) AS label
                 WHERE kinds <= 20 AND (SELECT typcategory = 'S' FROM pg_type WHERE oid = atttypid) HAVING max(length(label)) <= 40)) || '}'
            END,
            CASE WHEN $2::boolean THEN nullif(concat_ws(' ',
                CASE WHEN NOT nullable THEN 'NOT NULL' END,
                CASE WHEN attidentity = '' AND attgenerated = '' THEN 'DEFAULT ' ELSE '' END || "default"), '')
            END,
            CASE WHEN $3 IS NOT NULL THEN '/* ' || nullif(concat_ws(' ', comment, nullif(noted ->> attname, comment)), '') || ' */' END) AS text
        FROM attribute AS field WHERE attrelid = target.oid AND (whole OR granted)
        UNION ALL
        SELECT 2, position::bigint, format('(%s) %s', array_to_string(columns, ', '), mark) FROM key WHERE cardinality(conkey) > 1
        UNION ALL
        SELECT 3, indexrelid::bigint, 'INDEX ' || definition FROM index WHERE $2 AND indrelid = target.oid AND indisvalid AND NOT indisprimary
    )
    SELECT to_json(concat_ws(' ',
        format('%s(%s)', coalesce(name, 'dropped'), string_agg(text, ', ' ORDER BY section, position)),
        nullif(kind, 'table'),
        CASE WHEN $2 THEN '/* ' || description || ' */' END))
    FROM part)
FROM unnest($1::oid[]) AS wanted
-- A table that was dropped a moment ago keeps its row, so that the lines stay in step with $1.
LEFT JOIN LATERAL (
    SELECT oid, nspname, relname, name, kind, description, whole, estimated_rows, (SELECT columns FROM note WHERE noted = oid) AS noted
    FROM relation WHERE oid = wanted OFFSET 0) AS target ON true
