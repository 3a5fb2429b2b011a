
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

    IF proc.prosecdef AND has_function_privilege('public', function, 'EXECUTE') THEN
        RAISE WARNING 'every role can run % with the rights of its owner', function USING
            DETAIL = 'The function is SECURITY DEFINER, and PUBLIC may execute it.',
            HINT = format('Run REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC, and grant it to the roles that need it.', function);
    END IF;
    IF proc.prosecdef AND NOT EXISTS (SELECT FROM unnest(proc.proconfig) AS setting WHERE setting ^@ 'search_path=') THEN
        RAISE WARNING '% looks names up on the search_path of its caller', function USING
            DETAIL = 'The function is SECURITY DEFINER, so a caller could make it run other code with the rights of its owner.',
            HINT = format('Run ALTER FUNCTION %s SET search_path = pg_catalog, pg_temp.', function);
    END IF;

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
