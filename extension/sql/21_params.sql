
-- Declaring parameters, and binding them into a statement.

-- anycompatible lets a default be written as 10 or as '10'. The settings make
-- its text read the same in every session.
CREATE OR REPLACE FUNCTION aidb.tool_param(
    name text, type text, description text,
    required boolean DEFAULT true, default_value anycompatible DEFAULT NULL::text)
RETURNS jsonb
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET extra_float_digits = 1
AS $$
DECLARE
    resolved regtype;
    default_text text := default_value::text;
BEGIN
    IF name IS NULL OR name COLLATE "C" !~ '^[A-Za-z_][A-Za-z0-9_]{0,63}$' THEN
        RAISE invalid_name USING
            MESSAGE = format('invalid parameter name "%s"', name),
            HINT = 'Model providers accept up to 64 ASCII letters, digits and underscores, with no digit first.';
    END IF;
    IF type IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = format('parameter "%s" needs a type', name);
    END IF;
    resolved := aidb_private.resolve_type(type);
    type := aidb_private.qualified_type_name(resolved);

    IF default_text IS NOT NULL THEN
        BEGIN
            EXECUTE format('SELECT %L::%s', default_text, type);
        EXCEPTION WHEN data_exception OR integrity_constraint_violation THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('invalid default for parameter "%s": %s', name, SQLERRM);
        END;
    END IF;

    RETURN (
        SELECT jsonb_strip_nulls(jsonb_build_object(
            'name', name, 'type', type, 'description', coalesce(description, ''),
            'required', coalesce(required, true) AND default_text IS NULL, 'default', default_text,
            'kind', aidb_private.json_kind(element), 'array', is_array))
        FROM aidb_private.element_type(resolved));
END
$$;
COMMENT ON FUNCTION aidb.tool_param IS 'Declares one parameter of a tool';

CREATE OR REPLACE FUNCTION aidb.tool_params(VARIADIC params jsonb[] DEFAULT '{}') RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT to_jsonb(params)
$$;
COMMENT ON FUNCTION aidb.tool_params IS 'Lists the parameters of a tool, in order';

-- The list is plain JSON that anyone can write, so declare each entry anew.
CREATE OR REPLACE FUNCTION aidb_private.checked_params(params jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    param jsonb;
    checked jsonb := '[]';
BEGIN
    IF jsonb_typeof(params) <> 'array' OR params @? 'strict $[*] ? (@.type() != "object")' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'params must be a JSON array of parameters',
            HINT = 'Build it with aidb.tool_params(aidb.tool_param(...), ...).';
    END IF;
    FOR param IN SELECT jsonb_array_elements(params) LOOP
        param := aidb.tool_param(param ->> 'name', param ->> 'type', param ->> 'description',
                                 (param ->> 'required')::boolean, param ->> 'default');
        IF checked @> jsonb_build_array(jsonb_build_object('name', param -> 'name')) THEN
            RAISE duplicate_object USING MESSAGE = format('parameter "%s" is declared twice', param ->> 'name');
        END IF;
        checked := checked || param;
    END LOOP;
    RETURN checked;
END
$$;

-- The files 19_bind.* define this one.
COMMENT ON FUNCTION aidb_private.bind_statement IS
    'Replaces ${name} placeholders and checks that one valid statement results, without running it';

-- Turns the placeholder of the i-th parameter into ($i::type).
CREATE OR REPLACE FUNCTION aidb_private.bind_params(statement text, params jsonb) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    names text[];
    casts text[];
    bound text;
BEGIN
    SELECT coalesce(array_agg(param ->> 'name' ORDER BY i), '{}'),
           coalesce(array_agg(format('($%s::%s)', i, param ->> 'type') ORDER BY i), '{}')
    INTO names, casts
    FROM jsonb_array_elements(params) WITH ORDINALITY AS declared (param, i);
    BEGIN
        bound := aidb_private.bind_statement(statement, names, casts);
    EXCEPTION WHEN syntax_error THEN
        -- Any other syntax error is still there with a name in place of each parameter.
        PERFORM aidb_private.bind_statement(statement, names, ARRAY(SELECT format('"%s"', name) FROM unnest(names) AS name));
        RAISE syntax_error USING
            MESSAGE = 'a parameter can stand only for a value, not for the name of a table, a column or the like',
            HINT = 'Make a tool for each table, or choose among them with CASE or UNION ALL.';
    END;

    -- A parameter is in use if replacing it differently changes the result.
    FOR i IN 1 .. cardinality(names) LOOP
        IF bound = aidb_private.bind_statement(statement, names, array_replace(casts, casts[i], casts[i] || ' ')) THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('parameter "%s" is not used by the statement', names[i]),
                HINT = format('Write ${%s} without quotes: inside a string or comment it is plain text.', names[i]);
        ELSIF EXISTS (SELECT FROM aidb_private.lex(bound) WHERE NOT is_comment AND strpos(token, '${' || names[i] || '}') > 0) THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('placeholder ${%s} is inside quotes, where it is plain text', names[i]),
                HINT = format('Join it to the text, as in ''%%'' || ${%s} || ''%%''.', names[i]);
        END IF;
    END LOOP;
    RETURN bound;
END
$$;
