-- The table $1, with $2 of its children and the samples $3. Planning is most of the work, so each relation of visible.sql is read once.
WITH target AS MATERIALIZED (
    SELECT * FROM relation WHERE oid = $1::oid
),
field AS MATERIALIZED (
    SELECT * FROM attribute WHERE attrelid = $1 AND ((SELECT whole FROM target) OR granted)
),
sampled AS MATERIALIZED (
    @column_values@
),
own_rule AS MATERIALIZED (
    SELECT * FROM rule WHERE conrelid = $1 AND contype <> 'f' AND (contype <> 'n' OR caveat IS NOT NULL)
),
own_link AS MATERIALIZED (
    SELECT * FROM link WHERE conrelid = $1 OR confrelid = $1 AND conparentid = 0
),
inbound AS (
    SELECT * FROM own_link WHERE confrelid = $1 AND conparentid = 0
),
own_index AS MATERIALIZED (
    SELECT * FROM index WHERE indrelid = $1 ORDER BY indexrelid
),
kin AS MATERIALIZED (
    SELECT name, inhparent = $1 AS is_child, inhseqno
    FROM pg_inherits, LATERAL (SELECT name FROM relation WHERE oid = CASE $1 WHEN inhparent THEN inhrelid ELSE inhparent END OFFSET 0) AS other
    WHERE $1 IN (inhparent, inhrelid)
)
SELECT json_build_object(
    'schema', schema, 'name', name, 'kind', kind, 'description', description, 'cached', cached,
    'estimated_rows', estimated_rows,

    'columns', ARRAY(
        SELECT (SELECT json_object_agg(key, value) FROM json_each(to_json(facts))
                WHERE json_typeof(value) <> 'null' OR key IN ('default', 'comment'))
        FROM field LEFT JOIN sampled USING (attnum) LEFT JOIN note ON noted = $1,
             LATERAL (SELECT name, type, nullable, "default",
                             nullif(concat_ws(' ', comment, nullif(columns ->> attname, comment)), '') AS comment,
                             (SELECT array_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = ANY (layers)) AS enum_labels,
                             common_values, distinct_values, all_values, range, null_fraction) AS facts
        ORDER BY attnum),
    'sampled_rows', (SELECT rows FROM sampled LIMIT 1),
    'estimates', (SELECT 'common_values, distinct_values, range and null_fraction are estimates, from '
                      || CASE WHEN rows IS NULL THEN 'the sample of the last ANALYZE' ELSE 'only some of the rows' END
                  FROM sampled WHERE NOT exact LIMIT 1),
    -- The name of a domain or a composite type says nothing of what it holds.
    'types', ARRAY(
        WITH RECURSIVE used (type) AS (
            SELECT atttypid FROM field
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

    'primary_key', coalesce((SELECT columns FROM own_rule WHERE contype = 'p'), '{}'),
    'foreign_keys', ARRAY(
        SELECT json_strip_nulls(json_build_object('columns', columns, 'table', confrelid::regclass, 'referenced_columns', referenced_columns,
            'caveat', caveat, 'on_partitions', nullif(on_partitions, false)))
        FROM own_link WHERE conrelid = $1 ORDER BY conkey, oid),
    'referenced_by', ARRAY(
        SELECT json_strip_nulls(json_build_object('table', conrelid::regclass, 'columns', columns, 'referenced_columns', referenced_columns,
            'caveat', caveat, 'on_partitions', nullif(on_partitions, false)))
        FROM inbound
        -- A partitioned table stands for all its partitions.
        WHERE (conrelid = pg_partition_root(conrelid) OR (pg_partition_root(conrelid), columns) NOT IN (SELECT conrelid, columns FROM inbound))
              IS NOT FALSE
        ORDER BY conrelid::regclass::text, conkey),
    'checks', ARRAY(
        SELECT pg_get_constraintdef(oid, true) FROM own_rule
        -- Only its index knows the columns in an exclusion constraint's expressions and predicate.
        WHERE contype = 'c' OR contype = 'x' AND conindid IN (SELECT indexrelid FROM own_index) OR contype IN ('p', 'u', 'n') AND caveat IS NOT NULL
        ORDER BY oid),
    'indexes', ARRAY(SELECT definition FROM own_index WHERE indisvalid),
    'index_names', ARRAY(SELECT indexrelid::regclass FROM own_index WHERE indisvalid),
    'invalid_indexes', ARRAY(SELECT indexrelid::regclass FROM own_index WHERE NOT indisvalid),
    'triggers', ARRAY(
        SELECT json_build_object(
            'name', quote_ident(tgname),
            'enabled', tgenabled IN ('O', 'A'),
            'function', CASE WHEN shown THEN tgfoid::regprocedure END,
            -- Keeps only what follows the name.
            'definition', CASE WHEN shown THEN
                substring(pg_get_triggerdef(oid, true) FROM '^CREATE (?:CONSTRAINT )?TRIGGER (?:[^" ]|"[^"]*")+ (.*)$') END)
        -- A trigger's arguments are often names of columns.
        FROM pg_trigger, LATERAL (SELECT (whole OR tgnargs = 0) AND NOT EXISTS (
            SELECT FROM concealed WHERE classid = 'pg_trigger'::regclass AND objid = oid OFFSET 0)) AS visibility (shown)
        WHERE tgrelid = $1 AND NOT tgisinternal
        ORDER BY tgname),
    'parents', ARRAY(SELECT name FROM kin WHERE NOT is_child ORDER BY inhseqno),
    'children', ARRAY(SELECT name FROM kin WHERE is_child ORDER BY name LIMIT $2),
    'child_count', (SELECT count(*) FROM kin WHERE is_child),
    'partition_key', (
        SELECT pg_get_partkeydef($1) FROM pg_partitioned_table
        WHERE partrelid = $1
          AND (whole OR partattrs::smallint[] <@ ARRAY(SELECT attnum FROM field))),

    'row_security', json_build_object(
        'enabled', (SELECT relrowsecurity FROM pg_class WHERE oid = $1),
        'applies_to_you', row_security_active($1)),
    'policies', ARRAY(
        SELECT json_strip_nulls(json_build_object(
            'name', quote_ident(polname),
            'command', CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
            'permissive', polpermissive,
            'roles', CASE WHEN owned THEN replace(polroles::regrole[]::text, '{-}', '{PUBLIC}')::text[] END,
            'using', CASE WHEN shown THEN pg_get_expr(polqual, polrelid, true) END,
            'with_check', CASE WHEN shown THEN pg_get_expr(polwithcheck, polrelid, true) END,
            'conditions_hidden', nullif(NOT shown, false)))
        FROM pg_policy, LATERAL (
            SELECT (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = $1),
                   NOT EXISTS (SELECT FROM concealed WHERE classid = 'pg_policy'::regclass AND objid = oid OFFSET 0)) AS visibility (owned, shown)
        -- The policy of another role can name that role's rows. Role 0 is PUBLIC.
        WHERE polrelid = $1
          AND (owned OR EXISTS (SELECT FROM unnest(polroles) AS role WHERE CASE role WHEN 0 THEN true ELSE pg_has_role(role, 'USAGE') END))
        ORDER BY polname),
    'privileges', ARRAY(
        SELECT privilege FROM string_to_table((TABLE privilege), ', ') AS privilege
        WHERE has_table_privilege($1, privilege)
        UNION ALL
        SELECT format('%s (%s)', privilege, string_agg(name, ', ' ORDER BY attnum))
        FROM unnest('{SELECT,INSERT,UPDATE,REFERENCES}'::text[]) AS privilege, field
        WHERE NOT has_table_privilege($1, privilege) AND has_column_privilege($1, attnum, privilege)
        GROUP BY privilege),
    'definition', CASE WHEN relkind IN ('v', 'm') AND has_table_privilege($1, 'SELECT') THEN ltrim(pg_get_viewdef($1, true)) END,

    'required_filters', ARRAY(SELECT filter FROM required_filter WHERE filtered = $1 ORDER BY filter),
    'examples', coalesce((SELECT examples FROM note WHERE noted = $1), '{}'),
    'wiki', (SELECT wiki FROM note WHERE noted = $1))
FROM target
