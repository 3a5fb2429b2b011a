-- The table $1.
WITH target AS MATERIALIZED (
    SELECT * FROM relation WHERE oid = $1::oid
)
SELECT json_build_object(
    'schema', schema, 'name', name, 'kind', kind, 'description', description, 'cached', cached,
    'estimated_rows', estimated_rows,

    'columns', ARRAY(
        SELECT CASE WHEN enum.enum_labels IS NULL THEN to_json(plain) ELSE to_json(labelled) END
        FROM attribute,
             LATERAL (
                 -- An enum may lie under any number of domains and arrays.
                 WITH RECURSIVE layer (type) AS (
                     SELECT atttypid
                     UNION ALL
                     SELECT (SELECT greatest(typbasetype, typelem) FROM pg_type WHERE oid = layer.type)
                     FROM layer WHERE layer.type <> 0)
                 SELECT array_agg(enumlabel ORDER BY enumsortorder) AS enum_labels
                 FROM pg_enum WHERE enumtypid = ANY (ARRAY(TABLE layer))) AS enum,
             LATERAL (SELECT name, type, nullable, "default", comment) AS plain,
             LATERAL (SELECT plain.*, enum_labels) AS labelled
        WHERE attrelid = $1 AND (whole OR granted)
        ORDER BY attnum),
    -- The name of a domain or a composite type says nothing of what it holds.
    'types', ARRAY(
        WITH RECURSIVE used (type) AS (
            SELECT atttypid FROM attribute WHERE attrelid = $1 AND (whole OR granted)
            UNION
            SELECT unnest((
                SELECT ARRAY[typbasetype, typelem] || ARRAY(SELECT atttypid FROM attribute WHERE attrelid = typrelid)
                FROM pg_type WHERE oid = used.type))
            FROM used)
        SELECT format_type(oid, NULL) || ' AS ' || CASE typtype
            WHEN 'c' THEN format('(%s)', (
                SELECT string_agg(name || ' ' || type, ', ' ORDER BY attnum) FROM attribute WHERE attrelid = typrelid))
            ELSE concat_ws(' ',
                format_type(typbasetype, typtypmod),
                CASE WHEN typnotnull THEN 'NOT NULL' END,
                'DEFAULT ' || pg_get_expr(typdefaultbin, 0, true),
                (SELECT string_agg(pg_get_constraintdef(oid, true), ' ' ORDER BY oid)
                 FROM pg_constraint WHERE contypid = pg_type.oid AND contype = 'c'))
        END
        FROM pg_type WHERE oid = ANY (ARRAY(TABLE used)) AND typtype IN ('c', 'd')
        ORDER BY typname, oid),

    'primary_key', coalesce((SELECT columns FROM rule WHERE conrelid = $1 AND contype = 'p'), '{}'),
    'foreign_keys', ARRAY(
        SELECT json_build_object('columns', columns, 'table', confrelid::regclass, 'referenced_columns', referenced_columns)
        FROM link WHERE conrelid = $1 ORDER BY conkey, oid),
    'referenced_by', ARRAY(
        SELECT json_build_object('table', conrelid::regclass, 'columns', columns, 'referenced_columns', referenced_columns)
        FROM link WHERE confrelid = $1 AND conparentid = 0 ORDER BY conrelid::regclass::text, conkey),
    'checks', ARRAY(
        SELECT pg_get_constraintdef(oid, true) FROM rule
        -- Only its index knows the columns in an exclusion constraint's expressions and predicate.
        WHERE conrelid = $1 AND (contype = 'c' OR contype = 'x' AND conindid IN (SELECT indexrelid FROM index WHERE indrelid = $1))
        ORDER BY oid),
    'indexes', ARRAY(SELECT definition FROM index WHERE indrelid = $1 ORDER BY indexrelid),
    'partition_key', (
        SELECT pg_get_partkeydef($1) FROM pg_partitioned_table
        WHERE partrelid = $1
          AND (whole OR partattrs::smallint[] <@ ARRAY(SELECT attnum FROM attribute WHERE attrelid = $1 AND granted))),

    'row_security', json_build_object(
        'enabled', (SELECT relrowsecurity FROM pg_class WHERE oid = $1),
        'applies_to_you', row_security_active($1)),
    'privileges', ARRAY(
        SELECT privilege FROM unnest('{SELECT,INSERT,UPDATE,DELETE,TRUNCATE,REFERENCES,TRIGGER}'::text[]) AS privilege
        WHERE has_table_privilege($1, privilege)
        UNION ALL
        SELECT format('%s (%s)', privilege, string_agg(name, ', ' ORDER BY attnum))
        FROM unnest('{SELECT,INSERT,UPDATE,REFERENCES}'::text[]) AS privilege, attribute
        WHERE attrelid = $1 AND NOT has_table_privilege($1, privilege) AND has_column_privilege($1, attnum, privilege)
        GROUP BY privilege),
    'definition', CASE WHEN relkind IN ('v', 'm') AND has_table_privilege($1, 'SELECT') THEN ltrim(pg_get_viewdef($1, true)) END,

    'required_filters', ARRAY(SELECT filter FROM required_filter WHERE filtered = $1 ORDER BY filter),
    'examples', coalesce((SELECT examples FROM note WHERE noted = $1), '{}'),
    'wiki', (SELECT wiki FROM note WHERE noted = $1))
FROM target
