
-- Defining semantic models.

CREATE OR REPLACE FUNCTION aidb_private.resolve_source(written text) RETURNS regclass
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts name[];
    matches regclass[];
BEGIN
    BEGIN
        parts := parse_ident(written);
    EXCEPTION WHEN invalid_parameter_value THEN
        PERFORM aidb_private.spec_fault('source', SQLERRM);
    END;
    -- The caller's search_path has no say, so a bare name must be unique.
    matches := ARRAY(
        SELECT pg_class.oid FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE relname = parts[cardinality(parts)] AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relpersistence <> 't'
          AND (parts = ARRAY[nspname, relname] OR cardinality(parts) = 1 AND nspname NOT IN ('information_schema', 'aidb'))
        ORDER BY nspname);
    IF cardinality(matches) = 0 THEN
        PERFORM aidb_private.spec_fault('source', format('there is no permanent table or view %s', written));
    ELSIF cardinality(matches) > 1 THEN
        PERFORM aidb_private.spec_fault('source', format('%s could be any of %s', written, array_to_string(matches, ', ')),
            'Qualify it with its schema.');
    END IF;
    RETURN matches[1];
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.column_names(relation regclass, numbers smallint[]) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = relation AND attnum = ANY (numbers)
                 ORDER BY array_position(numbers, attnum))
$$;

-- The keys of a table say nothing of the rows that it shows from the tables that inherit from it.
CREATE OR REPLACE FUNCTION aidb_private.has_heirs(relation regclass) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_inherits JOIN pg_class ON oid = inhparent WHERE oid = relation AND relkind <> 'p')
$$;

-- The columns of a table's primary key, if Postgres guarantees that they tell all its rows apart.
CREATE OR REPLACE FUNCTION aidb_private.guaranteed_key(relation regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb_private.column_names(relation, conkey) FROM pg_constraint AS key
    WHERE conrelid = relation AND contype = 'p' AND NOT to_jsonb(key) @> '{"conperiod": true}' AND NOT aidb_private.has_heirs(relation)
$$;

-- Returns the key's columns, quoted for SQL.
CREATE OR REPLACE FUNCTION aidb_private.compile_primary_key(declared jsonb, relation regclass) RETURNS text[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM aidb_private.spec_fault(path, format('%s has no column "%s"', relation, item))
    FROM aidb_private.spec_texts('primary_key', declared)
    WHERE NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND attname::text = item AND attnum > 0);

    RETURN ARRAY(SELECT quote_ident(key) FROM jsonb_array_elements_text(coalesce(declared, to_jsonb(aidb_private.guaranteed_key(relation)))) AS key);
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.compile_join(path text, condition text, relation regclass, target text, target_relation regclass) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
    tables text := format('%s AS this, %s AS %s', relation, target_relation, aidb_private.model_alias(target));
BEGIN
    PERFORM aidb_private.analyze_query(path, format('SELECT FROM %s WHERE %s', tables, condition));
    -- With each table there twice, a bare column is ambiguous.
    IF NOT aidb_private.resolves(format('SELECT FROM %s, %s AS "1", %s AS "2" WHERE %s', tables, relation, target_relation, condition)) THEN
        PERFORM aidb_private.spec_fault(path, format('write each column as this.column or %s.column', aidb_private.model_alias(target)));
    END IF;
    RETURN aidb_private.with_own_operators(path, condition, tables, ARRAY[relation, target_relation], true);
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.compile_relationships(spec jsonb, own_table regclass) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    path text;
    relationship jsonb;
    condition text;
    compiled jsonb := '[]';
BEGIN
    FOR path, relationship IN SELECT * FROM aidb_private.spec_items('relationships', spec -> 'relationships') LOOP
        PERFORM aidb_private.check_object(path, relationship,
            '{"name": "string", "description": "string", "kind": "string", "target": "string", "on": "string"}',
            '{name, kind, target, on}');
        PERFORM aidb_private.check_name(path || '.name', relationship ->> 'name', aidb_private.names_in(compiled));
        PERFORM aidb_private.check_choice(path || '.kind', relationship ->> 'kind', '{many_to_one, one_to_one, one_to_many, many_to_many}');
        PERFORM aidb_private.check_name(path || '.target', relationship ->> 'target');
        IF relationship -> 'target' = spec -> 'name' THEN
            PERFORM aidb_private.spec_fault(path || '.target', 'a model cannot be its own target',
                'Define a second model on the same table, named for the part that it plays.');
        END IF;

        condition := aidb_private.bracketed(path || '.on', relationship ->> 'on');
        compiled := compiled || (relationship || jsonb_build_object('link', aidb_private.link_identity(spec ->> 'name', condition), 'on', coalesce((
            SELECT aidb_private.compile_join(path || '.on', condition, own_table, target.name, target.relation)
            FROM aidb.compiled_models AS target WHERE target.name = relationship ->> 'target' AND state <> 'dropped'), condition)));
    END LOOP;
    RETURN compiled;
END
$$;

-- Compiles the relationships that have been waiting for this table.
CREATE OR REPLACE FUNCTION aidb_private.compile_joins_to(target text, target_relation regclass) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    UPDATE aidb.model_definitions AS stored SET outline = jsonb_set(stored.outline, '{relationships}', (
        SELECT jsonb_agg(CASE WHEN item ->> 'target' <> target THEN item ELSE item || jsonb_build_object('on', aidb_private.compile_join(
            format('source: %s.on of model "%s"', path, model.name), aidb_private.bracketed(path, written ->> 'on'), model.relation, target, target_relation)) END)
        FROM ROWS FROM (aidb_private.spec_items('relationships', model.outline -> 'relationships'),
                        jsonb_array_elements(model.spec -> 'relationships')) AS relationship (path, item, written)))
    FROM aidb.located_models AS model
    WHERE model.name = stored.name AND stored.outline -> 'targets' ? target AND model.name <> target AND model.relation IS NOT NULL
$$;

CREATE OR REPLACE FUNCTION aidb_private.compile_safety(safety jsonb, relation regclass, model text, dimensions text[]) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    predicate record;
    params text[];
    max_rows numeric;
    timeout interval;
BEGIN
    PERFORM aidb_private.check_object('safety', aidb_private.ignoring('safety', safety, 'max_pages'),
        '{"required_predicates": "array", "require_filters_on": "array", "require_at_least_one_filter": "boolean",
          "max_rows": "number", "timeout": "string"}', '{}');
    FOR predicate IN SELECT * FROM aidb_private.spec_texts('safety.required_predicates', safety -> 'required_predicates') LOOP
        params := ARRAY(SELECT DISTINCT hit[1]
                        FROM regexp_matches(predicate.item, '[$][{](param:[A-Za-z_][A-Za-z0-9_]*)[}]', 'g') AS hit);
        -- One inside quotes would compare with its own spelling, and never be asked for.
        PERFORM aidb_private.spec_fault(predicate.path, format('${%s} is inside a string or comment', param), 'Write it without quotes.')
        FROM unnest(params) AS param
        WHERE strpos(aidb_private.checkable(predicate.path, predicate.item, params), format('${%s}', param)) > 0;
        PERFORM aidb_private.check_condition(predicate.path, aidb_private.checkable(predicate.path, predicate.item, params), relation, model);
    END LOOP;
    PERFORM aidb_private.check_choice(path, item, dimensions)
    FROM aidb_private.spec_texts('safety.require_filters_on', safety -> 'require_filters_on');

    max_rows := safety -> 'max_rows';
    PERFORM aidb_private.check_count('safety.max_rows', max_rows, 1000000000);
    timeout := aidb_private.as_duration(safety ->> 'timeout');
    IF safety ? 'timeout' AND (timeout BETWEEN '1ms' AND '1 day') IS NOT TRUE THEN
        PERFORM aidb_private.spec_fault('safety.timeout', 'must be a duration from 1ms to 24h, such as 10s');
    END IF;

    RETURN jsonb_build_object(
        'predicates', safety -> 'required_predicates', 'required_filters', safety -> 'require_filters_on',
        'needs_filter', safety -> 'require_at_least_one_filter',
        'max_rows', max_rows::integer, 'timeout_ms', (extract(epoch FROM timeout) * 1000)::integer);
END
$$;

-- Brings up to date what rests on a model: the members that name its dimensions, and the metrics.
CREATE OR REPLACE FUNCTION aidb_private.update_above_model(changed text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    model aidb.located_models;
    compiled jsonb;
BEGIN
    PERFORM aidb_private.update_metrics_above(ARRAY(SELECT name FROM aidb.metric_definitions WHERE models @> ARRAY[changed]));
    FOR model IN SELECT * FROM aidb.located_models WHERE outline -> 'references' ? changed AND relation IS NOT NULL ORDER BY name LOOP
        BEGIN
            compiled := aidb_private.compile_members(model.spec, model.relation);
        EXCEPTION WHEN invalid_parameter_value THEN
            RAISE WARNING 'semantic model "%" no longer works in full: %', model.name, SQLERRM;
            CONTINUE;
        END;
        IF compiled <> model.members THEN
            UPDATE aidb.model_definitions SET members = compiled WHERE name = model.name;
            PERFORM aidb_private.update_above_model(model.name);
        END IF;
    END LOOP;
END
$$;

-- The row for a spec. Without a relation, the spec's source is looked up.
CREATE OR REPLACE FUNCTION aidb_private.compile_model(spec jsonb, relation regclass DEFAULT NULL) RETURNS aidb.model_definitions
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    model aidb.model_definitions;
BEGIN
    PERFORM aidb_private.check_object('', spec,
        '{"name": "string", "description": "string", "source": "string", "primary_key": "array", "dimensions": "array",
          "measures": "array", "relationships": "array", "segments": "array", "safety": "object",
          "default_time": "string", "pre_aggregations": "array"}', '{name, source}');
    model.name := spec ->> 'name';
    PERFORM aidb_private.check_name('name', model.name);
    IF aidb_private.model_alias(model.name) = 'this' THEN
        PERFORM aidb_private.spec_fault('name', '"this" is reserved for relationships');
    END IF;
    model.spec := spec;
    relation := coalesce(relation, aidb_private.resolve_source(spec ->> 'source'));
    model.relation := relation;
    model.members := aidb_private.compile_members(spec, relation);
    PERFORM aidb_private.check_choice('default_time', spec ->> 'default_time',
        aidb_private.names_in(jsonb_path_query_array(model.members, '$.dimensions[*] ? (@.type == "time")')));
    model.outline := jsonb_strip_nulls(
        jsonb_build_object(
            'compiled_by', aidb.installed_version(),
            'description', spec -> 'description',
            'default_time', spec -> 'default_time',
            'alias', aidb_private.model_alias(model.name),
            'types', aidb_private.column_types(relation),
            'alias_is_column', EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND quote_ident(attname) = aidb_private.model_alias(model.name)),
            'primary_key', aidb_private.compile_primary_key(spec -> 'primary_key', relation),
            'relationships', aidb_private.compile_relationships(spec, relation),
            'targets', jsonb_path_query_array(spec, '$.relationships[*].target'))
        || aidb_private.compile_safety(coalesce(spec -> 'safety', '{}'), relation, model.name, aidb_private.names_in(model.members -> 'dimensions'))
        || aidb_private.compile_rollups(spec -> 'pre_aggregations', model.members)
        || jsonb_build_object('references', (SELECT jsonb_agg(DISTINCT split_part(reference, '.', 1)) FROM aidb_private.references_in(spec))));
    -- Rollups stay in use while they and the members that they hold are the same.
    model.outline := model.outline || coalesce((
        SELECT jsonb_build_object('revision', stored.outline -> 'revision') FROM aidb.model_definitions AS stored
        WHERE name = model.name AND members = model.members AND stored.spec -> 'pre_aggregations' = model.spec -> 'pre_aggregations'
          AND stored.outline ? 'revision'), '{}');
    RETURN model;
END
$$;

CREATE OR REPLACE FUNCTION aidb.create_semantic_model(spec jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    model aidb.model_definitions;
    given jsonb := jsonb_strip_nulls(spec);
    before aidb.located_models;
BEGIN
    SELECT * INTO before FROM aidb.located_models WHERE name = given ->> 'name';
    -- Without its table a model cannot be compiled, but its own export must still apply.
    IF before.current_owners IS NULL AND given IN (before.spec, before.spec || jsonb_build_object('source', before.source)) THEN
        RAISE NOTICE 'semantic model "%" is kept, and waits for its table', given ->> 'name';
        RETURN given ->> 'name';
    END IF;
    model := aidb_private.compile_model(given);
    IF (before.relation, before.outline -> 'types') IS DISTINCT FROM (model.relation::regclass, model.outline -> 'types') THEN
        PERFORM aidb_private.compile_joins_to(model.name, model.relation::regclass);
    END IF;
    PERFORM aidb_private.adopt_name(model.relation::regclass);
    INSERT INTO aidb.model_definitions VALUES (model.name, model.relation, model.spec, model.outline, model.members)
    ON CONFLICT (name) DO UPDATE
        SET (relation, owners, spec, outline, members) = (excluded.relation, excluded.owners, model.spec, model.outline, model.members);
    PERFORM aidb_private.check_references(model.spec);
    IF before.spec -> 'relationships' IS DISTINCT FROM model.spec -> 'relationships' OR before.name IS NULL THEN
        PERFORM aidb_private.check_routes_through(model.name);
    END IF;
    PERFORM aidb_private.update_above_model(model.name);
    RETURN model.name;
END
$$;
COMMENT ON FUNCTION aidb.create_semantic_model IS 'Creates or replaces a semantic model, and returns its name';

CREATE OR REPLACE FUNCTION aidb.delete_semantic_model(name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM aidb.model_definitions AS model WHERE model.name = delete_semantic_model.name COLLATE "C";
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('semantic model "%s" does not exist', name);
    END IF;
    DELETE FROM aidb.rollup_builds WHERE model = delete_semantic_model.name COLLATE "C";
END
$$;
COMMENT ON FUNCTION aidb.delete_semantic_model IS 'Removes a semantic model';
