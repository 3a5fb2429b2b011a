
-- Drafting a model from a table's columns, keys and comments.

CREATE OR REPLACE FUNCTION aidb_private.draft_name(words text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT regexp_replace(regexp_replace(lower(words COLLATE "C"), '((?![a-z0-9_])[[:ascii:]])+', '_', 'g'), '^(?=[0-9]|this$)', '_')
$$;

-- A table keeps the name of its model. A new name has the schema in it if another table could claim it too.
CREATE OR REPLACE FUNCTION aidb_private.draft_model_name(source regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(
        (SELECT min(name) FROM aidb.located_models WHERE relation = draft_model_name.source) COLLATE "default",
        aidb_private.draft_name(CASE WHEN EXISTS (
            SELECT FROM pg_class AS other
            WHERE other.relname = own.relname AND other.oid <> own.oid AND other.relkind IN ('r', 'p', 'v', 'm', 'f')
              AND other.relpersistence <> 't' AND other.relnamespace <> ALL ('{information_schema, aidb}'::regnamespace[])
        ) OR EXISTS (
            SELECT FROM aidb.compiled_models WHERE name = aidb_private.draft_name(relname) AND state <> 'dropped'
        ) THEN nspname || '_' ELSE '' END || relname) COLLATE "default")
    FROM pg_class AS own JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE own.oid = draft_model_name.source
$$;

-- The foreign keys of a table and of its partitions, by which a row matches at most one row.
CREATE OR REPLACE FUNCTION aidb_private.draft_keys(relation regclass)
RETURNS TABLE (own text[], target regclass, others text[], equalities oid[], rank smallint[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb_private.column_names(conrelid, conkey), confrelid, aidb_private.column_names(confrelid, confkey), conpfeqop,
           (conrelid <> relation)::integer::smallint || conkey
    FROM pg_constraint AS key
    WHERE conrelid = ANY (relation || ARRAY(SELECT relid FROM pg_partition_tree(relation))) AND contype = 'f'
      AND NOT to_jsonb(key) @> '{"conperiod": true}' AND NOT aidb_private.has_heirs(confrelid)
      -- A key to a partitioned table is repeated for each partition.
      AND NOT EXISTS (SELECT FROM pg_constraint AS parent WHERE parent.oid = key.conparentid AND parent.confrelid <> key.confrelid)
$$;

-- A relationship has its target's name. Where several keys lead to one table, each has the name of its columns.
CREATE OR REPLACE FUNCTION aidb_private.draft_relationships(relation regclass) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_agg(jsonb_build_object('name', name || CASE WHEN namesakes > 1 THEN '_' || namesakes ELSE '' END, 'kind', 'many_to_one', 'target', model, 'on', (
        SELECT string_agg(format('this.%I %s %s.%I', own_column,
            CASE oprnamespace WHEN 'pg_catalog'::regnamespace THEN oprname::text
                 ELSE format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) END,
            aidb_private.model_alias(model), other), ' AND ' ORDER BY n)
        FROM unnest(own, others, equalities) WITH ORDINALITY AS pair (own_column, other, equality, n)
        JOIN pg_operator ON pg_operator.oid = equality)) ORDER BY rank, model)
    FROM (SELECT *, row_number() OVER (PARTITION BY name ORDER BY rank, model) AS namesakes FROM (
        SELECT *, CASE count(*) OVER (PARTITION BY model) WHEN 1 THEN model ELSE left(aidb_private.draft_name(array_to_string(own, '_')), 120) END AS name
        FROM (SELECT DISTINCT ON (model, own, others) * FROM aidb_private.draft_keys(relation), aidb_private.draft_model_name(target) AS model
              WHERE model <> aidb_private.draft_model_name(relation) ORDER BY model, own, others, rank) AS keys) AS named) AS numbered
$$;

-- Every column that can be grouped is a dimension. Numbers outside keys are summed too.
CREATE OR REPLACE FUNCTION aidb_private.draft_members(relation regclass) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    attribute record;
    member jsonb;
    dimensions jsonb := '[]';
    measures jsonb := '[{"name": "count", "agg": "count"}]';
    type text;
    prefix text;
    name text;
    key_columns text[] := ARRAY(
        SELECT unnest(aidb_private.column_names(conrelid, conkey)) FROM pg_constraint
        WHERE conrelid = ANY (relation || ARRAY(SELECT relid FROM pg_partition_tree(relation))) AND contype IN ('p', 'f'));
BEGIN
    FOR attribute IN
        SELECT attname, attnum, quote_ident(attname) || CASE WHEN atttypid = 'money'::regtype THEN '::numeric' ELSE '' END AS expr,
               attname ~* '(^|_)id$' OR attname = ANY (key_columns) AS is_key
        FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum
    LOOP
        BEGIN
            type := aidb_private.compile_dimension('', jsonb_build_object('name', '', 'expr', attribute.expr), relation::text) ->> 'type';
        EXCEPTION WHEN invalid_parameter_value THEN
            CONTINUE;
        END;
        FOREACH prefix IN ARRAY CASE WHEN type = 'number' AND NOT attribute.is_key THEN '{"", sum_}' ELSE '{""}'::text[] END LOOP
            name := prefix || aidb_private.draft_name(attribute.attname);
            WHILE name = ANY (aidb_private.names_in(dimensions || measures)) LOOP
                name := name || '_' || attribute.attnum;
            END LOOP;
            member := jsonb_build_object('name', name, 'expr', attribute.expr, 'description', col_description(relation, attribute.attnum));
            IF prefix = 'sum_' THEN
                measures := measures || (member || '{"agg": "sum"}');
            ELSE
                dimensions := dimensions || (member || jsonb_build_object('type', type));
            END IF;
        END LOOP;
    END LOOP;
    RETURN jsonb_build_object('dimensions', dimensions, 'measures', measures);
END
$$;

CREATE OR REPLACE FUNCTION aidb.draft_semantic_model(relation regclass) RETURNS jsonb
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_strip_nulls(aidb_private.draft_members(relation) || jsonb_build_object(
        'name', aidb_private.draft_model_name(relation),
        'description', obj_description(relation, 'pg_class'),
        'source', aidb_private.resolve_source(relation::text),
        'primary_key', aidb_private.guaranteed_key(relation),
        'relationships', aidb_private.draft_relationships(relation)))
$$;
COMMENT ON FUNCTION aidb.draft_semantic_model IS 'A spec for aidb.create_semantic_model, to start from';
