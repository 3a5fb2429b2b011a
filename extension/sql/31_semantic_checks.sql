
-- Checks of the JSON and the SQL in a model or metric. Nothing here runs that SQL.

-- Every message starts with the path of the fault, as in "measures[2].expr: ".
-- The path of the whole spec is "spec".
CREATE OR REPLACE FUNCTION aidb_private.spec_fault(path text, message text, hint text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    message := coalesce(nullif(ltrim(path, '.'), ''), 'spec') || ': ' || message;
    IF hint <> '' THEN
        RAISE invalid_parameter_value USING MESSAGE = message, HINT = hint;
    END IF;
    RAISE invalid_parameter_value USING MESSAGE = message;
END
$$;

-- shape maps each allowed key to its JSON type.
CREATE OR REPLACE FUNCTION aidb_private.check_object(path text, object jsonb, shape jsonb, required text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key text;
BEGIN
    IF jsonb_typeof(object) IS DISTINCT FROM 'object' THEN
        PERFORM aidb_private.spec_fault(path, 'must be an object');
    END IF;
    FOR key IN SELECT jsonb_object_keys(object) LOOP
        IF NOT shape ? key THEN
            PERFORM aidb_private.spec_fault(path || '.' || key, 'unknown key',
                format('The keys here are: %s.', (SELECT string_agg(k, ', ' ORDER BY k) FROM jsonb_object_keys(shape) AS k)));
        ELSIF strpos(shape ->> key, jsonb_typeof(object -> key)) = 0 THEN
            PERFORM aidb_private.spec_fault(path || '.' || key,
                format('must be of type %s, not %s', shape ->> key, jsonb_typeof(object -> key)));
        END IF;
    END LOOP;
    FOREACH key IN ARRAY required LOOP
        IF NOT object ? key THEN
            PERFORM aidb_private.spec_fault(path || '.' || key, 'is required');
        END IF;
    END LOOP;
END
$$;

-- The elements of a list, which may be absent, each with its path.
CREATE OR REPLACE FUNCTION aidb_private.spec_items(list_path text, list jsonb) RETURNS TABLE (path text, item jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF jsonb_array_length(list) > 2000 THEN
        PERFORM aidb_private.spec_fault(list_path, 'has more than 2000 items');
    END IF;
    RETURN QUERY SELECT format('%s[%s]', list_path, n - 1), value
                 FROM jsonb_array_elements(list) WITH ORDINALITY AS items (value, n);
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.spec_texts(list_path text, list jsonb) RETURNS TABLE (path text, item text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM aidb_private.spec_fault(i.path, 'must be a string')
    FROM aidb_private.spec_items(list_path, list) AS i WHERE jsonb_typeof(i.item) <> 'string';
    RETURN QUERY SELECT i.path, i.item #>> '{}' FROM aidb_private.spec_items(list_path, list) AS i;
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.check_choice(path text, choice text, choices text[]) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb_private.spec_fault(path, format('"%s" is not a choice here', choice),
        format('The choices are: %s.', coalesce(nullif(array_to_string(choices, ', '), ''), 'none')))
    WHERE choice IS NOT NULL AND choice <> ALL (choices)
$$;

CREATE OR REPLACE FUNCTION aidb_private.check_count(path text, count numeric, most integer) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb_private.spec_fault(path, format('must be a whole number from 1 to %s', most))
    WHERE count NOT BETWEEN 1 AND most OR count % 1 <> 0
$$;

-- Null if the text is not a duration.
CREATE OR REPLACE FUNCTION aidb_private.as_duration(written text) RETURNS interval
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET IntervalStyle = postgres AS $$
BEGIN
    RETURN written::interval;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END
$$;

-- Returns the object without a key that other semantic layers take.
CREATE OR REPLACE FUNCTION aidb_private.ignoring(path text, object jsonb, key text) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF jsonb_typeof(object) = 'object' AND object ? key THEN
        RAISE NOTICE '%.%: has no effect here', path, key;
        RETURN object - key;
    END IF;
    RETURN object;
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.check_name(path text, name text, taken text[] DEFAULT '{}') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF name COLLATE "C" !~ '^(?![0-9])([A-Za-z0-9_]|[^[:ascii:]]){1,128}$' THEN
        PERFORM aidb_private.spec_fault(path, format('invalid name "%s"', name),
            'A name has up to 128 letters, digits and underscores, with no digit first.');
    ELSIF name = ANY (taken) THEN
        PERFORM aidb_private.spec_fault(path, format('the name "%s" is taken', name));
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.names_in(list jsonb) RETURNS text[]
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT item ->> 'name' FROM jsonb_array_elements(list) AS item)
$$;

-- What a model's table is called in SQL: the model's name, as Postgres reads it without quotes.
CREATE OR REPLACE FUNCTION aidb_private.model_alias(model text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT quote_ident(lower(model COLLATE "C")::name) COLLATE "default"
$$;

-- The tokens of an expression, with a space for each comment. All that stands in braces is one token.
-- The endpoint splits it the same way.
CREATE OR REPLACE FUNCTION aidb_private.sql_tokens(sql text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tokens text[] := '{}';
    word text;
    pending text := '';
    braces integer := 0;
BEGIN
    FOR word IN SELECT CASE WHEN is_comment THEN ' ' ELSE token END FROM aidb_private.lex(sql) LOOP
        braces := greatest(0, braces + (word = '{')::integer - (word = '}')::integer);
        pending := pending || word;
        IF braces = 0 THEN
            tokens := tokens || pending;
            pending := '';
        END IF;
    END LOOP;
    RETURN array_remove(tokens || pending, '');
END
$$;

-- Puts an author's expression in brackets, as every query does, and
-- turns each ${param:NAME} into $n, by its place in params.
CREATE OR REPLACE FUNCTION aidb_private.bracketed(path text, expression text, params text[] DEFAULT '{}') RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    numbers text[] := ARRAY(SELECT format('($%s)', n) FROM generate_subscripts(params, 1) AS n);
BEGIN
    IF expression LIKE '%--%' THEN
        expression := expression || E'\n';
    END IF;
    -- Text that closes its brackets and opens new ones cannot parse in both places.
    PERFORM aidb_private.bind_statement(format('SELECT CASE WHEN %s THEN 1 END', expression), params, numbers);
    RETURN substr(aidb_private.bind_statement(format('SELECT (%s)', expression), params, numbers), length('SELECT ') + 1);
EXCEPTION
    WHEN undefined_parameter THEN
        PERFORM aidb_private.spec_fault(path, SQLERRM, 'Only safety.required_predicates take parameters, written as ${param:NAME}.');
    WHEN syntax_error_or_access_rule_violation OR data_exception OR feature_not_supported THEN
        PERFORM aidb_private.spec_fault(path, 'is not one SQL expression: ' || SQLERRM);
END
$$;

-- Has Postgres resolve the names in a query made of bracketed expressions.
-- Returns the types of its parameters.
CREATE OR REPLACE FUNCTION aidb_private.analyze_query(path text, query text) RETURNS regtype[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on SET DateStyle = 'ISO, YMD' AS $$
DECLARE
    -- A prepared statement outlives a rollback, so a cancelled check may have left one.
    probe text := 'aidb_' || gen_random_uuid();
    types regtype[];
    hint text;
BEGIN
    EXECUTE format('PREPARE %I AS %s', probe, query);
    SELECT parameter_types INTO types FROM pg_prepared_statements WHERE name = probe;
    EXECUTE format('DEALLOCATE %I', probe);
    RETURN types;
EXCEPTION
    WHEN undefined_function OR undefined_table OR undefined_object THEN
        PERFORM aidb_private.spec_fault(path, SQLERRM, 'Check the names and types, and qualify whatever is outside pg_catalog with its schema.');
    WHEN OTHERS THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        PERFORM aidb_private.spec_fault(path, SQLERRM, hint);
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.resolves(query text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM aidb_private.analyze_query('', query);
    RETURN true;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN false;
END
$$;

-- The type of an expression that ends the given query; for a domain, its base type.
-- Postgres gives a parameter the type of what it is combined with, so nothing has to run.
CREATE OR REPLACE FUNCTION aidb_private.expression_type(path text, query_start text, expression text) RETURNS regtype
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT (aidb_private.analyze_query(path, format('%s coalesce(%s, $1) IS NULL', query_start, expression)))[1]
$$;
