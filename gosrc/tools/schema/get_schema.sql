-- One line for each of the tables $1, in that order, with more detail if $2. A key of one column stands beside it.
SELECT 0, (
    WITH key AS MATERIALIZED (
        SELECT conkey, concat_ws(' ', 'PK', caveat) AS mark, columns, 0::oid AS position FROM rule WHERE conrelid = found.oid AND contype = 'p'
        UNION ALL
        SELECT conkey, concat_ws(' ', format('-> %s(%s)', confrelid::regclass, array_to_string(referenced_columns, ', ')), caveat), columns, oid
        FROM link WHERE conrelid = found.oid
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
            CASE WHEN $2::boolean THEN nullif(concat_ws(' ',
                CASE WHEN NOT nullable THEN 'NOT NULL' END,
                CASE WHEN attidentity = '' AND attgenerated = '' THEN 'DEFAULT ' ELSE '' END || "default",
                '/* ' || comment || ' */'), '')
            END) AS text
        FROM attribute WHERE attrelid = found.oid AND (whole OR granted)
        UNION ALL
        SELECT 2, position::bigint, format('(%s) %s', array_to_string(columns, ', '), mark) FROM key WHERE cardinality(conkey) > 1
        UNION ALL
        SELECT 3, indexrelid::bigint, 'INDEX ' || definition FROM index WHERE $2 AND indrelid = found.oid AND indisvalid AND NOT indisprimary
    )
    SELECT to_json(concat_ws(' ',
        format('%s(%s)', coalesce(name, 'dropped'), string_agg(text, ', ' ORDER BY section, position)),
        nullif(kind, 'table'),
        CASE WHEN $2 THEN '/* ' || description || ' */' END))
    FROM part)
FROM unnest($1::oid[]) AS wanted
-- A table that was dropped a moment ago keeps its row, so that the lines stay in step with $1.
LEFT JOIN LATERAL (SELECT oid, name, kind, description, whole FROM relation WHERE oid = wanted OFFSET 0) AS found ON true
