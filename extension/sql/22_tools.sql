
-- The tool catalog.

CREATE TABLE IF NOT EXISTS aidb.tool_definitions (
    name text COLLATE "C" PRIMARY KEY,
    description text NOT NULL,
    tool_type text NOT NULL CHECK (tool_type IN ('sql', 'function')),
    read_only boolean NOT NULL,
    params jsonb NOT NULL CHECK (jsonb_typeof(params) = 'array'),
    statement text NOT NULL,
    source text NOT NULL
);
COMMENT ON COLUMN aidb.tool_definitions.statement IS
    'What the endpoint runs: SQL with numbered parameters, or the qualified name of a function';
COMMENT ON COLUMN aidb.tool_definitions.source IS
    'What the author gave: SQL with placeholders, or the signature of a function';

CREATE OR REPLACE VIEW aidb.tools AS
    SELECT name, description, tool_type, params, read_only FROM aidb.tool_definitions;
COMMENT ON VIEW aidb.tools IS 'The tools defined in this database';

-- A test compares this list with the endpoint's.
CREATE OR REPLACE FUNCTION aidb_private.builtin_tool_names() RETURNS text[]
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
        'execute_sql', 'execute_transaction', 'query', 'cancel_query',
        'list_sources', 'list_tables', 'search_tables', 'list_columns', 'describe_table', 'get_schema',
        'explain_query', 'dry_run', 'top_queries', 'suggest_indexes', 'database_health',
        'list_semantic_models', 'describe_semantic_model', 'semantic_query',
        'materialize', 'refresh_table', 'drop_materialized']
$$;

CREATE OR REPLACE FUNCTION aidb_private.store_tool(tool aidb.tool_definitions, replace boolean) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF tool.name IS NULL OR tool.name !~ '^[A-Za-z0-9_-]{1,64}$' THEN
        RAISE invalid_name USING
            MESSAGE = format('invalid tool name "%s"', tool.name),
            HINT = 'Model providers accept 1 to 64 ASCII letters, digits, underscores and hyphens.';
    END IF;
    IF tool.name = ANY (aidb_private.builtin_tool_names()) THEN
        RAISE reserved_name USING MESSAGE = format('tool name "%s" belongs to a built-in tool', tool.name);
    END IF;

    INSERT INTO aidb.tool_definitions SELECT tool.*
    ON CONFLICT (name) DO UPDATE
        SET (description, tool_type, read_only, params, statement, source) =
            (tool.description, tool.tool_type, tool.read_only, tool.params, tool.statement, tool.source)
        WHERE replace;
    IF NOT FOUND THEN
        RAISE duplicate_object USING
            MESSAGE = format('tool "%s" already exists', tool.name),
            HINT = 'Pass replace => true to overwrite it.';
    END IF;
    RETURN tool.name;
END
$$;

CREATE OR REPLACE FUNCTION aidb.create_sql_tool(
    name text, description text, sql_statement text, params jsonb DEFAULT '[]',
    read_only boolean DEFAULT true, replace boolean DEFAULT false)
RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tool aidb.tool_definitions;
    problem text;
BEGIN
    IF description IS NULL OR sql_statement IS NULL OR read_only IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'description, sql_statement and read_only must not be null';
    END IF;
    params := aidb_private.checked_params(params);
    tool := (name, description, 'sql', read_only, params, aidb_private.bind_params(sql_statement, params), sql_statement);
    -- A missing table may yet be made, but one value will never compare with an array.
    IF params @> '[{"array": true}]' THEN
        problem := aidb_private.tool_problem(tool, (SELECT reset_val FROM pg_settings AS setting WHERE setting.name = 'search_path'));
    END IF;
    IF problem ~ '[^]] (=|<>|!?~~[*]?) .*[[][]]$' THEN
        RAISE datatype_mismatch USING
            MESSAGE = problem,
            HINT = 'For an array, write x = ANY (${name}) in place of x IN (${name}), and x <> ALL (${name}) for NOT IN.';
    END IF;
    RETURN aidb_private.store_tool(tool, replace);
END
$$;
COMMENT ON FUNCTION aidb.create_sql_tool IS 'Offers one SQL statement as a tool, and returns the tool''s name';

CREATE OR REPLACE FUNCTION aidb.delete_tool(name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM aidb.tool_definitions AS tool WHERE tool.name = delete_tool.name COLLATE "C";
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('tool ''%s'' not found in aidb.tools', name);
    END IF;
END
$$;
COMMENT ON FUNCTION aidb.delete_tool IS 'Removes a tool from the catalog';
