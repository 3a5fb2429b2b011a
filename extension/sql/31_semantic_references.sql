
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

-- What two declarations of one link have in common, whichever end makes them. The endpoint goes by this too.
CREATE OR REPLACE FUNCTION aidb_private.link_identity(model text, condition text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
    WITH spaced (words) AS (
        SELECT string_agg(replace(CASE word WHEN 'this' THEN lower(model COLLATE "C")::name ELSE word END, ' ', '\s'), ' ')
        FROM unnest(aidb_private.sql_tokens(condition)) AS token, coalesce(substring(token FROM '^"(.*)"$'),
            CASE WHEN token ~ '['']|^[$]' THEN token ELSE lower(token COLLATE "C")::name::text END) AS word
        WHERE token ~ '\S')
    SELECT md5(CASE WHEN min(words) ~ ' (or|case|between|not \() ' THEN min(words) ELSE string_agg(pair, ' and ' ORDER BY pair) END)
    FROM spaced, string_to_table(words, ' and ') AS bracketed, btrim(bracketed, '( )') AS term,
         regexp_match(term, '^(\S+ \. \S+(?: : : \S+)?) (?:=|operator \( \S+ \. = \)) (\S+ \. \S+(?: : : \S+)?)$') AS sides,
         coalesce(least(sides[1], sides[2]) || ' = ' || greatest(sides[1], sides[2]), term) AS pair
$$;

-- The pairs of models where a relationship says that a row of the near one belongs to one row of the far one.
-- If two declarations of a link disagree about that, the link does not count. Unless ends is null, the near one is among them.
CREATE OR REPLACE FUNCTION aidb_private.to_one_steps(ends text[]) RETURNS TABLE (near text, far text, links bigint)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT near, far, count(*) FILTER (WHERE all_agree) FROM (
        SELECT near, far, every(is_to_one) AS all_agree
        FROM aidb.model_definitions, jsonb_to_recordset(outline -> 'relationships') AS declared (name text, target text, kind text, link text),
             LATERAL (VALUES (model_definitions.name, target, kind LIKE '%to_one'), (target, model_definitions.name, kind LIKE 'one_to%')) AS way (near, far, is_to_one)
        WHERE (ends IS NULL OR model_definitions.name = ANY (ends) OR outline -> 'targets' ?| ends) AND EXISTS (SELECT FROM aidb.model_definitions WHERE name = target)
        GROUP BY near, far, coalesce(link, model_definitions.name || '.' || declared.name) HAVING bool_or(is_to_one)) AS link
    WHERE ends IS NULL OR near = ANY (ends) GROUP BY near, far
$$;

-- How many shortest chains of to-one relationships lead from one model to another.
CREATE OR REPLACE FUNCTION aidb_private.count_routes(model text, wanted text) RETURNS numeric
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    seen text[] := '{}';
    -- The models at one distance, each with the number of chains that lead there.
    reached jsonb := jsonb_build_object(model, 1);
BEGIN
    WHILE NOT reached ? wanted LOOP
        seen := seen || ARRAY(SELECT jsonb_object_keys(reached));
        SELECT jsonb_object_agg(far, chains) INTO reached FROM (
            SELECT far, sum((reached -> near)::numeric * links) AS chains FROM aidb_private.to_one_steps(seen)
            WHERE reached ? near AND far <> ALL (seen) GROUP BY far) AS further;
    END LOOP;
    RETURN coalesce((reached -> wanted)::numeric, 0);
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.check_reach(path text, model text, reference text) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb_private.spec_fault(path,
        format('%s from "%s" to {%s}', CASE routes WHEN 0 THEN 'no to-one relationships lead' ELSE 'more than one route leads' END, model, reference),
        CASE WHEN routes > 1 THEN 'Give a model on the route that you mean a dimension for it, and name that one.' END)
    FROM aidb_private.count_routes(model, split_part(reference, '.', 1)) AS routes WHERE routes <> 1
$$;

-- Refuses relationships of a model that give another model's reference a second route.
CREATE OR REPLACE FUNCTION aidb_private.check_routes_through(changed text) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE steps AS MATERIALIZED (SELECT * FROM aidb_private.to_one_steps(NULL)),
    above (model) AS (SELECT changed COLLATE "C" UNION SELECT near FROM above JOIN steps ON far = model)
    SELECT aidb_private.check_reach(format('relationships: %s of model "%s"', path, name), name, reference)
    FROM (SELECT name, spec FROM above JOIN aidb.model_definitions ON name = model WHERE outline ? 'references' AND name <> changed OFFSET 0) AS naming,
         aidb_private.references_in(spec)
    WHERE EXISTS (SELECT FROM aidb.model_definitions WHERE outline ? 'references') AND aidb_private.count_routes(name, split_part(reference, '.', 1)) > 1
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
