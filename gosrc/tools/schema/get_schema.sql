-- One line for each table in the schemas $1, with more detail if $2. A key of one column stands beside it.
SELECT total, (
    WITH key AS MATERIALIZED (
        SELECT conkey, 'PK' AS mark, columns, 0::oid AS position FROM rule WHERE conrelid = found.oid AND contype = 'p'
        UNION ALL
        SELECT conkey, format('-> %s(%s)', confrelid::regclass, array_to_string(referenced_columns, ', ')), columns, oid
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
        SELECT 3, indexrelid::bigint, 'INDEX ' || definition FROM index WHERE $2 AND indrelid = found.oid AND NOT indisprimary
    )
    SELECT to_json(concat_ws(' ',
        format('%s(%s)', name, string_agg(text, ', ' ORDER BY section, position)),
        nullif(kind, 'table'),
        CASE WHEN $2 THEN '/* ' || description || ' */' END))
    FROM part)
FROM (
    SELECT *, count(*) OVER () AS total
    FROM relation
    WHERE listed AND ($1::oid[] = '{}' OR relnamespace = ANY ($1))
    ORDER BY nspname, relname
) AS found
