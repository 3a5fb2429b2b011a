
-- {model.dimension} in an expression: a dimension of a model that to-one relationships lead to.

-- The tokens of an expression, with the name in each that is a reference.
CREATE OR REPLACE FUNCTION aidb_private.reference_tokens(sql text) RETURNS TABLE (token text, reference text)
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT token, CASE WHEN token LIKE '{%}' THEN btrim(token, E'{} \t\r\n') END
    FROM unnest(CASE WHEN sql LIKE '%{%' THEN aidb_private.sql_tokens(sql) ELSE ARRAY[sql] END) AS token
$$;

CREATE OR REPLACE FUNCTION aidb_private.dimension_named(full_name text) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT dimension FROM aidb.model_definitions, jsonb_array_elements(members -> 'dimensions') AS dimension
    WHERE name = split_part(full_name, '.', 1) COLLATE "C" AND name || '.' || (dimension ->> 'name') = full_name
$$;

-- Like aidb_private.bracketed, with a null of the right type for each reference, so that Postgres can check the rest.
-- Comments around the null let aidb_private.with_references put the reference back.
CREATE OR REPLACE FUNCTION aidb_private.checkable(path text, expression text, params text[] DEFAULT '{}') RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF expression LIKE '%{%' THEN
        PERFORM aidb_private.spec_fault(path, format('there is no dimension "%s"', reference),
            'Write {model.dimension} for a dimension of another model, and define that first.')
        FROM aidb_private.reference_tokens(expression) WHERE reference IS NOT NULL AND aidb_private.dimension_named(reference) IS NULL;
        SELECT string_agg(coalesce(
            '/*{' || reference || '}*/(NULL::' || (aidb_private.dimension_named(reference) ->> 'sql_type') || ')/**/', token), '')
        INTO expression FROM aidb_private.reference_tokens(expression);
    END IF;
    RETURN aidb_private.bracketed(path, expression, params);
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.with_references(compiled jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
    SELECT regexp_replace(compiled::text, '/\*(\{[^{}]*\})\*/\(NULL::[^*]*\)/\*\*/', '\1', 'g')::jsonb
$$;

-- Every reference in a model's spec, which has been checked.
CREATE OR REPLACE FUNCTION aidb_private.references_in(spec jsonb) RETURNS TABLE (path text, reference text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH measure AS (SELECT * FROM aidb_private.spec_items('measures', spec -> 'measures')),
    expression (path, sql) AS (
        SELECT path || '.expr', item ->> 'expr' FROM aidb_private.spec_items('dimensions', spec -> 'dimensions')
        UNION ALL SELECT path || '.expr', item ->> 'expr' FROM measure WHERE jsonb_typeof(item -> 'agg') = 'string'
        UNION ALL SELECT path || '.agg.custom.sql', item #>> '{agg, custom, sql}' FROM measure
        UNION ALL SELECT filter.* FROM measure, aidb_private.spec_texts(path || '.filters', item -> 'filters') AS filter WHERE measure.item ? 'filters'
        UNION ALL SELECT * FROM aidb_private.spec_texts('safety.required_predicates', spec #> '{safety, required_predicates}')
    )
    SELECT path, reference FROM expression, aidb_private.reference_tokens(sql) WHERE sql LIKE '%{%' AND reference IS NOT NULL
$$;

-- Refuses a reference unless one shortest chain of to-one relationships leads to its model.
CREATE OR REPLACE FUNCTION aidb_private.check_reach(path text, model text, reference text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    wanted text := split_part(reference, '.', 1);
    seen text[] := '{}';
    -- The models at one distance, each with the number of chains that lead there.
    reached jsonb := jsonb_build_object(model, 1);
BEGIN
    WHILE NOT reached ? wanted LOOP
        seen := seen || ARRAY(SELECT jsonb_object_keys(reached));
        SELECT jsonb_object_agg(far, chains) INTO reached FROM (
            SELECT far, sum((reached -> near)::numeric * links) AS chains FROM (
                -- Both ends may declare one link, so the end that declares more of them counts.
                SELECT near, far, greatest(count(*) FILTER (WHERE near = name), count(*) FILTER (WHERE near <> name)) AS links
                FROM aidb.model_links,
                     ROWS FROM (jsonb_array_elements_text(targets), jsonb_array_elements_text(kinds)) AS link (target, kind),
                     LATERAL (VALUES (name, target, 'one_to_many'), (target, name, 'many_to_one')) AS way (near, far, to_many)
                WHERE kind NOT IN (to_many, 'many_to_many') AND reached ? near AND far <> ALL (seen)
                GROUP BY near, far) AS steps
            GROUP BY far) AS further;
        IF reached IS NULL THEN
            PERFORM aidb_private.spec_fault(path, format('no to-one relationships lead from "%s" to {%s}', model, reference));
        END IF;
    END LOOP;
    IF (reached -> wanted)::numeric > 1 THEN
        PERFORM aidb_private.spec_fault(path, format('more than one route leads from "%s" to {%s}', model, reference),
            'Give a model on the route that you mean a dimension for it, and name that one.');
    END IF;
END
$$;

-- Checks the references of a model that has been stored.
CREATE OR REPLACE FUNCTION aidb_private.check_references(spec jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    model text := spec ->> 'name';
    used record;
BEGIN
    FOR used IN SELECT DISTINCT ON (reference) * FROM aidb_private.references_in(spec) ORDER BY reference, path LOOP
        IF split_part(used.reference, '.', 1) = model THEN
            PERFORM aidb_private.spec_fault(used.path, format('{%s} is of this model', used.reference), 'Write its expression instead.');
        END IF;
        PERFORM aidb_private.check_reach(used.path, model, used.reference);
        IF used.reference IN (
            WITH RECURSIVE below (name) AS (
                SELECT reference FROM aidb_private.reference_tokens(aidb_private.dimension_named(used.reference) ->> 'sql')
                UNION
                SELECT reference FROM below, aidb_private.reference_tokens(aidb_private.dimension_named(name) ->> 'sql'))
            TABLE below
        ) THEN
            PERFORM aidb_private.spec_fault(used.path, format('{%s} makes a cycle: it leads back to itself', used.reference));
        END IF;
    END LOOP;
END
$$;
