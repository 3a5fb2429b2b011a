
-- Tools made from functions.

-- Defaults stay with the function: the endpoint leaves omitted arguments out.
CREATE OR REPLACE FUNCTION aidb_private.function_params(function regprocedure) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH inputs AS (
        SELECT row_number() OVER (ORDER BY arg.position) AS position,
               nullif(arg.name, '') AS name,
               format_type(arg.type, -1) AS type,
               arg.mode IS NOT DISTINCT FROM 'v' AS is_variadic,
               pronargs - pronargdefaults AS required_count
        FROM pg_proc,
             unnest(coalesce(proallargtypes, proargtypes::oid[]), proargmodes, proargnames)
                 WITH ORDINALITY AS arg (type, mode, name, position)
        WHERE pg_proc.oid = function AND coalesce(arg.mode, 'i') IN ('i', 'b', 'v')
    ), declared AS (
        SELECT aidb_private.checked_params(jsonb_agg(jsonb_build_object(
                   'name', coalesce(name, 'arg' || position), 'type', type,
                   'description', 'A value of type ' || type, 'required', position <= required_count)
                   ORDER BY position)) AS params
        FROM inputs
    )
    SELECT coalesce(jsonb_agg(
               param || jsonb_build_object('named', name IS NOT NULL, 'variadic', is_variadic)
               ORDER BY position), '[]')
    FROM declared, jsonb_array_elements(params) WITH ORDINALITY AS checked (param, position)
    JOIN inputs USING (position)
$$;

-- Refuses a function that lends its owner's rights to more callers, or for more work, than was meant.
CREATE OR REPLACE FUNCTION aidb_private.check_definer(function regprocedure) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    problems text;
    fixes text;
BEGIN
    SELECT string_agg(problem, ', and '), string_agg(format(fix, function), ' ') INTO problems, fixes
    FROM pg_proc, LATERAL (VALUES
        (has_function_privilege('public', oid, 'EXECUTE'), 'every role can run it',
         'Run REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC, and grant it to the roles that need it.'),
        (NOT EXISTS (SELECT FROM unnest(proconfig) AS setting WHERE setting ^@ 'search_path='), 'it looks names up on the search_path of its caller',
         'Run ALTER FUNCTION %s SET search_path = pg_catalog, pg_temp.')) AS checks (fails, problem, fix)
    WHERE oid = function AND prosecdef AND fails;
    IF problems IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('%s is SECURITY DEFINER, and %s', function, problems), HINT = fixes;
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION aidb.create_function_tool(
    function regprocedure, name text DEFAULT NULL, replace boolean DEFAULT false)
RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    proc pg_proc;
    obstacle text;
BEGIN
    SELECT * INTO proc FROM pg_proc WHERE oid = function;
    IF NOT FOUND THEN
        RAISE undefined_function USING MESSAGE = format('function %s does not exist', coalesce(function::text, 'NULL'));
    END IF;

    obstacle := CASE
        WHEN proc.prokind <> 'f' THEN 'it is not a plain function'
        WHEN proc.pronamespace = pg_my_temp_schema() THEN 'it is temporary'
        WHEN EXISTS (SELECT FROM pg_type WHERE oid = ANY (proc.proargtypes) AND typtype = 'p')
            THEN 'it has an argument of a pseudo-type'
        WHEN proc.prorettype = 'record'::regtype AND (proc.proargmodes && '{o,b,t}') IS NOT TRUE
            THEN 'it does not declare the columns of its result'
        WHEN proc.prorettype <> ALL ('{record, void}'::regtype[])
             AND (SELECT typtype = 'p' FROM pg_type WHERE oid = proc.prorettype)
            THEN format('it returns %s', proc.prorettype::regtype)
    END;
    IF obstacle IS NOT NULL THEN
        RAISE wrong_object_type USING
            MESSAGE = format('cannot make a tool from %s: %s', function, obstacle),
            HINT = 'Call it from a statement given to aidb.create_sql_tool.';
    END IF;

    PERFORM aidb_private.check_definer(function);

    RETURN aidb_private.store_tool(
        (coalesce(name, proc.proname::text COLLATE "default"),
         coalesce(obj_description(function, 'pg_proc'), format('Calls the function %s', function)),
         'function',
         proc.provolatile <> 'v',
         aidb_private.function_params(function),
         format('%s.%I', proc.pronamespace::regnamespace, proc.proname),
         function::text),
        replace);
END
$$;
COMMENT ON FUNCTION aidb.create_function_tool IS 'Offers a function as a tool, and returns the tool''s name';
