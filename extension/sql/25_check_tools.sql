
-- Finding the tools that a change of the database has broken. Nothing here runs a tool.

-- Null if the tool is offered, and Postgres can resolve every name in it.
CREATE OR REPLACE FUNCTION aidb_private.tool_problem(tool aidb.tool_definitions, path text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    -- A prepared statement outlives a rollback, so a cancelled check may have left one.
    probe text := quote_ident('aidb_' || gen_random_uuid());
    preparation text;
BEGIN
    IF tool.name = ANY (aidb_private.builtin_tool_names()) THEN
        RETURN 'a built-in tool has this name, and is the one offered: rename yours';
    ELSIF tool.tool_type = 'function' THEN
        PERFORM aidb_private.check_definer(tool.source::regprocedure);
        RETURN CASE WHEN aidb_private.function_params(tool.source::regprocedure) <> tool.params
                    THEN format('the arguments of %s have changed', tool.source) END;
    END IF;
    PERFORM aidb_private.resolve_type(param ->> 'type') FROM jsonb_array_elements(tool.params) AS param;
    BEGIN
        -- Binding proves that this is one statement, whatever the table holds.
        preparation := aidb_private.bind_params(format('PREPARE %s AS %s', probe, tool.source), tool.params);
    EXCEPTION WHEN syntax_error THEN
        -- Postgres resolves the names in CALL and the like only by running them.
        PERFORM aidb_private.bind_params(tool.source, tool.params);
        RETURN NULL;
    END;
    PERFORM set_config('search_path', path, true);
    EXECUTE preparation;
    SET LOCAL search_path = pg_catalog, pg_temp;
    EXECUTE 'DEALLOCATE ' || probe;
    RETURN NULL;
EXCEPTION WHEN OTHERS THEN
    RETURN SQLERRM;
END
$$;

CREATE OR REPLACE FUNCTION aidb.check_tools(search_path text DEFAULT current_setting('search_path'))
RETURNS TABLE (name text, problem text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT tool.name, problem FROM aidb.tool_definitions AS tool, aidb_private.tool_problem(tool, search_path) AS problem
    WHERE problem IS NOT NULL
    ORDER BY tool.name
$$;
COMMENT ON FUNCTION aidb.check_tools IS 'The tools whose tables, columns, types or functions no longer resolve, or whose name a built-in tool has';
