
-- Drafting a model from a table's columns, keys and comments.

CREATE OR REPLACE FUNCTION aidb.draft_name(words text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT regexp_replace(regexp_replace(lower(words COLLATE "C"), '((?![a-z0-9_])[[:ascii:]])+', '_', 'g'), '^(?=[0-9]|this$)', '_')
$$;

-- A table keeps the name of its model. A new name has the schema in it if another table could claim it too.
CREATE OR REPLACE FUNCTION aidb.draft_model_name(source regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(
        (SELECT min(name) FROM aidb.model_definitions WHERE relation = source) COLLATE "default",
        aidb.draft_name(CASE WHEN EXISTS (
            SELECT FROM pg_class AS other
            WHERE other.relname = own.relname AND other.oid <> own.oid AND other.relkind IN ('r', 'p', 'v', 'm', 'f')
              AND other.relpersistence <> 't' AND other.relnamespace <> ALL ('{information_schema, aidb}'::regnamespace[])
        ) OR EXISTS (
            SELECT FROM aidb.compiled_models WHERE name = aidb.draft_name(relname) AND state <> 'dropped'
        ) THEN nspname || '_' ELSE '' END || relname) COLLATE "default")
    FROM pg_class AS own JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE own.oid = source
$$;

-- A second key to one table would make every join to it ambiguous, so only the first is drafted.
CREATE OR REPLACE FUNCTION aidb.draft_relationships(relation regclass) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_agg(jsonb_build_object('name', target, 'kind', 'many_to_one', 'target', target, 'on', (
        SELECT string_agg(format('this.%I %s %s.%I', own,
            CASE oprnamespace WHEN 'pg_catalog'::regnamespace THEN oprname::text
                 ELSE format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) END,
            aidb.model_alias(target), other), ' AND ' ORDER BY n)
        FROM unnest(aidb.column_names(relation, conkey), aidb.column_names(confrelid, confkey), conpfeqop)
             WITH ORDINALITY AS pair (own, other, equality, n)
        JOIN pg_operator ON pg_operator.oid = equality)) ORDER BY conkey)
    FROM (
        SELECT DISTINCT ON (target) target, conkey, confrelid, confkey, conpfeqop
        FROM pg_constraint AS key, aidb.draft_model_name(confrelid) AS target
        WHERE conrelid = relation AND contype = 'f' AND target <> aidb.draft_model_name(relation)
          -- A key to a partitioned table is repeated for each partition.
          AND NOT EXISTS (SELECT FROM pg_constraint AS parent WHERE parent.oid = key.conparentid AND parent.conrelid = relation)
        ORDER BY target, conkey
    ) AS keys
$$;

-- Numbers outside keys are summed. Every other column that can be grouped is a dimension.
CREATE OR REPLACE FUNCTION aidb.draft_members(relation regclass) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    attribute record;
    member jsonb;
    dimensions jsonb := '[]';
    measures jsonb := '[{"name": "count", "agg": "count"}]';
    type text;
    summed boolean;
    name text;
BEGIN
    FOR attribute IN
        SELECT attname, attnum, quote_ident(attname) || CASE WHEN atttypid = 'money'::regtype THEN '::numeric' ELSE '' END AS expr,
               attname ~* '(^|_)id$' OR EXISTS (
                   SELECT FROM pg_constraint WHERE conrelid = relation AND contype IN ('p', 'f') AND attnum = ANY (conkey)) AS is_key
        FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum
    LOOP
        BEGIN
            type := aidb.compile_dimension('', jsonb_build_object('name', '', 'expr', attribute.expr), relation::text) ->> 'type';
        EXCEPTION WHEN invalid_parameter_value THEN
            CONTINUE;
        END;
        summed := type = 'number' AND NOT attribute.is_key;
        name := CASE WHEN summed THEN 'sum_' ELSE '' END || aidb.draft_name(attribute.attname);
        WHILE name = ANY (aidb.names_in(dimensions || measures)) LOOP
            name := name || '_' || attribute.attnum;
        END LOOP;
        member := jsonb_build_object('name', name, 'expr', attribute.expr, 'description', col_description(relation, attribute.attnum));
        IF summed THEN
            measures := measures || (member || '{"agg": "sum"}');
        ELSE
            dimensions := dimensions || (member || jsonb_build_object('type', type));
        END IF;
    END LOOP;
    RETURN jsonb_build_object('dimensions', dimensions, 'measures', measures);
END
$$;

CREATE OR REPLACE FUNCTION aidb.draft_semantic_model(relation regclass) RETURNS jsonb
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_strip_nulls(aidb.draft_members(relation) || jsonb_build_object(
        'name', aidb.draft_model_name(relation),
        'description', obj_description(relation, 'pg_class'),
        'source', aidb.resolve_source(relation::text),
        'primary_key', (SELECT aidb.column_names(relation, conkey) FROM pg_constraint WHERE conrelid = relation AND contype = 'p'),
        'relationships', aidb.draft_relationships(relation)))
$$;
COMMENT ON FUNCTION aidb.draft_semantic_model IS 'A spec for aidb.create_semantic_model, to start from';

REVOKE ALL ON FUNCTION
    aidb.draft_name, aidb.draft_model_name, aidb.draft_relationships, aidb.draft_members, aidb.draft_semantic_model
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION
    aidb.draft_name, aidb.draft_model_name, aidb.draft_relationships, aidb.draft_members, aidb.draft_semantic_model
TO aidb_admins;
