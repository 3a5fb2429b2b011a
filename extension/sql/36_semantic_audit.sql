
-- Testing what the models claim against the tables as they are now. Unlike a definition, this reads the rows.

-- Why a query finds a fault: the given problem if it returns a row, or else its error. Null if it finds none.
CREATE OR REPLACE FUNCTION aidb_private.problem_found(path text, query text, problem text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on SET DateStyle = 'ISO, YMD' AS $$
DECLARE
    faulty boolean;
BEGIN
    EXECUTE format('SELECT EXISTS (%s)', query) INTO faulty;
    RETURN CASE WHEN faulty THEN path || ': ' || problem END;
EXCEPTION WHEN OTHERS THEN
    RETURN path || ': could not be checked: ' || SQLERRM;
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.relationship_problems(model aidb.located_models) RETURNS SETOF text
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN target.name IS NULL THEN format('%s.target: there is no model "%s"', path, item ->> 'target') ELSE aidb_private.problem_found(path, format(
        'SELECT FROM (SELECT *, row_number() OVER () AS "row number" FROM %s) AS this
         JOIN (SELECT *, row_number() OVER () AS "row number" FROM %s) AS %s ON %s GROUP BY %s."row number" HAVING count(*) > 1',
        model.relation, target.relation, aidb_private.model_alias(target.name), item ->> 'on', side.alias),
        format('"%s" is %s, but a row of "%s" matches several of "%s"', item ->> 'name', item ->> 'kind', side.one, side.several)) END
    FROM aidb_private.spec_items('relationships', model.outline -> 'relationships')
    LEFT JOIN aidb.located_models AS target ON target.name = item ->> 'target',
    LATERAL (VALUES ('one_to_many', 'this', model.name, target.name),
                    ('many_to_one', aidb_private.model_alias(target.name), target.name, model.name)) AS side (may_repeat, alias, one, several)
    WHERE item ->> 'kind' NOT IN (side.may_repeat, 'many_to_many') AND (target.name IS NULL OR target.relation IS NOT NULL)
$$;

-- Compiles each member by itself, so that one fault hides no other.
CREATE OR REPLACE FUNCTION aidb_private.member_problems(model aidb.located_models) RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
    alias text := aidb_private.model_alias(model.name);
    scan text := format('%s AS %s', model.relation, alias);
    member record;
    sql_type text;
BEGIN
    FOR member IN
        SELECT list, path, item, model.members -> list -> (n::integer - 1) ->> 'sql_type' AS was
        FROM unnest('{dimensions, measures}'::text[]) AS list,
             aidb_private.spec_items(list, model.spec -> list) WITH ORDINALITY AS items (path, item, n)
    LOOP
        BEGIN
            sql_type := CASE member.list WHEN 'dimensions' THEN aidb_private.compile_dimension(member.path, member.item, scan)
                             ELSE aidb_private.compile_measure(member.path, member.item, model.relation, alias) END ->> 'sql_type';
            IF sql_type <> member.was AND NOT ARRAY[sql_type, member.was] <@ '{smallint, integer, bigint, numeric}'
               AND NOT ARRAY[sql_type, member.was] <@ '{text, character varying}' THEN
                PERFORM aidb_private.spec_fault(member.path, format('was %s when it was defined, and is now %s', member.was, sql_type));
            END IF;
        EXCEPTION WHEN invalid_parameter_value THEN
            RETURN NEXT format('%s (in "%s")', SQLERRM, member.item ->> 'name');
        END;
    END LOOP;
    BEGIN
        PERFORM aidb_private.compile_safety(coalesce(model.spec -> 'safety', '{}'), model.relation, model.name, aidb_private.names_in(model.members -> 'dimensions'));
        PERFORM aidb_private.check_references(model.spec);
    EXCEPTION WHEN invalid_parameter_value THEN
        RETURN NEXT SQLERRM;
    END;
END
$$;

CREATE OR REPLACE FUNCTION aidb.check_semantic_models() RETURNS TABLE (model text, problem text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    checked aidb.located_models;
    metric aidb.metric_definitions;
BEGIN
    FOR checked IN SELECT * FROM aidb.located_models ORDER BY name LOOP
        IF checked.relation IS NULL THEN
            RETURN QUERY VALUES (checked.name COLLATE "default", CASE WHEN checked.current_owners IS NULL THEN 'source: the table was dropped'
                ELSE format('source: %s has a new owner, %I. Define the model again if you trust that role', checked.source, checked.current_owners[1]) END COLLATE "default");
            CONTINUE;
        END IF;
        RETURN QUERY SELECT checked.name COLLATE "default", finding FROM (
            SELECT aidb_private.problem_found('primary_key', format('SELECT FROM %s GROUP BY %s HAVING count(*) > 1', checked.relation, key),
                                      format('(%s) repeats', key))
            FROM (SELECT string_agg(name, ', ') FROM jsonb_array_elements_text(checked.outline -> 'primary_key') AS name) AS columns (key)
            WHERE key IS NOT NULL
            UNION ALL SELECT DISTINCT * FROM aidb_private.relationship_problems(checked)
            UNION ALL SELECT * FROM aidb_private.member_problems(checked)
            UNION ALL SELECT format('source: column "%s" was %s when the model was defined, and is now %s', key, was, value)
            FROM jsonb_each_text(aidb_private.column_types(checked.relation)), jsonb_extract_path_text(checked.outline, 'types', key) AS was WHERE was <> value
        ) AS findings (finding) WHERE finding IS NOT NULL;
    END LOOP;
    FOR metric IN SELECT * FROM aidb.metric_definitions ORDER BY name LOOP
        BEGIN
            PERFORM aidb_private.compile_metric(metric.spec);
        EXCEPTION WHEN invalid_parameter_value THEN
            RETURN QUERY VALUES (metric.models[1] COLLATE "default", format('metric "%s": %s', metric.name, SQLERRM) COLLATE "default");
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION aidb.check_semantic_models IS 'Keys that repeat, to-one relationships that match several rows, and members that no longer resolve';
