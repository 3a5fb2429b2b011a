\echo Use "CREATE EXTENSION mcp_endpoint" to load this file. \quit

-- Roles belong to the cluster, so another database or a restored dump may have
-- brought them already. One that somebody can act as is not ours.
DO $$
DECLARE
    role_name text;
BEGIN
    FOREACH role_name IN ARRAY ARRAY['aidb_users', 'aidb_admins'] LOOP
        IF to_regrole(role_name) IS NULL THEN
            EXECUTE format('CREATE ROLE %I NOLOGIN', role_name);
        ELSIF (SELECT rolcanlogin OR rolsuper FROM pg_roles WHERE rolname = role_name) THEN
            RAISE duplicate_object USING
                MESSAGE = format('role "%s" already exists and can log in or is a superuser', role_name),
                HINT = 'Rename that role, or make it NOLOGIN NOSUPERUSER.';
        END IF;
    END LOOP;
END
$$;

CREATE SCHEMA aidb;
COMMENT ON SCHEMA aidb IS 'What the MCP endpoint offers to agents';

-- Built-in tools need no membership, so each object guards itself.
GRANT USAGE ON SCHEMA aidb TO PUBLIC;

-- What the supervisor is doing.

CREATE FUNCTION aidb.read_endpoint_status(
    OUT state text, OUT reason text, OUT url text,
    OUT pid integer, OUT started_at timestamptz, OUT restarts bigint)
LANGUAGE c PARALLEL SAFE
AS 'MODULE_PATHNAME', 'mcp_read_status';

CREATE VIEW aidb.endpoint_status AS SELECT * FROM aidb.read_endpoint_status();
COMMENT ON VIEW aidb.endpoint_status IS 'Where the endpoint is serving, or why it is idle';

REVOKE ALL ON FUNCTION aidb.read_endpoint_status FROM PUBLIC;
REVOKE ALL ON aidb.endpoint_status FROM PUBLIC;
GRANT EXECUTE ON FUNCTION aidb.read_endpoint_status TO aidb_users, aidb_admins, pg_monitor;
GRANT SELECT ON aidb.endpoint_status TO aidb_users, aidb_admins, pg_monitor;

-- The types of parameters. They are stored by name, which survives a dump.

CREATE FUNCTION aidb.resolve_type(written text) RETURNS regtype
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    resolved regtype;
    schemas text[];
BEGIN
    BEGIN
        resolved := to_regtype(written);
    EXCEPTION WHEN syntax_error THEN
        RAISE syntax_error USING MESSAGE = format('invalid type name "%s"', written);
    END;

    -- The caller's search_path has no say, so a bare name must be unique.
    IF resolved IS NULL THEN
        SELECT array_agg(typnamespace::regnamespace::text ORDER BY typnamespace::regnamespace::text)
        INTO schemas
        FROM pg_type
        WHERE ARRAY[typname::text] = parse_ident(written, false) AND NOT pg_is_other_temp_schema(typnamespace);

        IF cardinality(schemas) > 1 THEN
            RAISE ambiguous_parameter USING
                MESSAGE = format('type "%s" exists in several schemas: %s', written, array_to_string(schemas, ', ')),
                HINT = 'Qualify it with its schema.';
        END IF;
        resolved := to_regtype(schemas[1] || '.' || written);
    END IF;

    IF resolved IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('type "%s" does not exist', written);
    END IF;
    IF (SELECT typtype = 'p' OR typnamespace = pg_my_temp_schema() FROM pg_type WHERE oid = resolved) THEN
        RAISE feature_not_supported USING
            MESSAGE = format('a parameter cannot have type %s', resolved),
            DETAIL = 'Pseudo-types and temporary types cannot be bound.';
    END IF;
    RETURN resolved;
END
$$;

-- A name that means this type under any search_path. It has no modifier, since
-- a cast to varchar(3) would cut an argument short without an error.
CREATE FUNCTION aidb.qualified_type_name(type regtype) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Names that are SQL keywords, such as integer, cannot be shadowed.
    SELECT CASE WHEN rtrim(spelled, '[]') = quote_ident(named.typname) THEN 'pg_catalog.' ELSE '' END || spelled
    FROM format_type(type, -1) AS spelled,
         pg_type AS named
    WHERE named.oid = coalesce((SELECT oid FROM pg_type WHERE typarray = type), type)
$$;

-- Looks through domains and one level of array.
CREATE FUNCTION aidb.element_type(type regtype, OUT element regtype, OUT is_array boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE layers (element, is_array, depth) AS (
        SELECT type::oid, false, 0
        UNION ALL
        SELECT coalesce(member.oid, layer.typbasetype), is_array OR member.oid IS NOT NULL, depth + 1
        FROM layers
        JOIN pg_type AS layer ON layer.oid = layers.element
        LEFT JOIN pg_type AS member ON member.oid = layer.typelem AND member.typarray = layer.oid AND NOT is_array
        WHERE layer.typtype = 'd' OR member.oid IS NOT NULL
    )
    SELECT element::regtype, is_array FROM layers ORDER BY depth DESC LIMIT 1
$$;

-- How an argument of this type is written in JSON.
CREATE FUNCTION aidb.json_kind(element regtype) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE
        WHEN element = ANY ('{int2, int4, int8, oid}'::regtype[]) THEN 'integer'
        WHEN element = ANY ('{float4, float8, numeric}'::regtype[]) THEN 'number'
        WHEN element = ANY ('{json, jsonb}'::regtype[]) THEN 'json'
        WHEN element = 'boolean'::regtype THEN 'boolean'
        WHEN element = 'bytea'::regtype THEN 'bytes'
        ELSE 'string'
    END
$$;

-- Null unless the type is, or holds, an enum. It reads the catalogs because a
-- cast to regtype fails on a dropped type and without USAGE on the schema.
CREATE FUNCTION aidb.enum_labels(qualified_name text) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_agg(enumlabel ORDER BY enumsortorder)
    FROM parse_ident(qualified_name, false) AS parts
    JOIN pg_namespace ON nspname = parts[1]::name
    JOIN pg_type ON typnamespace = pg_namespace.oid AND typname = parts[2]::name
    JOIN pg_enum ON enumtypid = (SELECT element FROM aidb.element_type(pg_type.oid))
$$;

REVOKE ALL ON FUNCTION
    aidb.resolve_type, aidb.qualified_type_name, aidb.element_type, aidb.json_kind, aidb.enum_labels
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION aidb.element_type, aidb.enum_labels TO aidb_users, aidb_admins;
GRANT EXECUTE ON FUNCTION aidb.resolve_type, aidb.qualified_type_name, aidb.json_kind TO aidb_admins;

-- Declaring parameters, and binding them into a statement.

-- anycompatible lets a default be written as 10 or as '10'. The settings make
-- its text read the same in every session.
CREATE FUNCTION aidb.tool_param(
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
    resolved := aidb.resolve_type(type);
    type := aidb.qualified_type_name(resolved);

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
            'kind', aidb.json_kind(element), 'array', is_array))
        FROM aidb.element_type(resolved));
END
$$;
COMMENT ON FUNCTION aidb.tool_param IS 'Declares one parameter of a tool';

CREATE FUNCTION aidb.tool_params(VARIADIC params jsonb[] DEFAULT '{}') RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT to_jsonb(params)
$$;
COMMENT ON FUNCTION aidb.tool_params IS 'Lists the parameters of a tool, in order';

-- The list is plain JSON that anyone can write, so declare each entry anew.
CREATE FUNCTION aidb.checked_params(params jsonb) RETURNS jsonb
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

CREATE FUNCTION aidb.bind_statement(statement text, names text[], replacements text[]) RETURNS text
LANGUAGE c STABLE STRICT SET standard_conforming_strings = on
AS 'MODULE_PATHNAME', 'mcp_bind_statement';
COMMENT ON FUNCTION aidb.bind_statement IS
    'Replaces ${name} placeholders and checks that one valid statement results, without running it';

-- Turns the placeholder of the i-th parameter into ($i::type).
CREATE FUNCTION aidb.bind_params(statement text, params jsonb) RETURNS text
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
    bound := aidb.bind_statement(statement, names, casts);

    -- A parameter is in use if replacing it differently changes the result.
    FOR i IN 1 .. cardinality(names) LOOP
        IF bound = aidb.bind_statement(statement, names, array_replace(casts, casts[i], casts[i] || ' ')) THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('parameter "%s" is not used by the statement', names[i]),
                HINT = format('Write ${%s} without quotes: inside a string or comment it is plain text.', names[i]);
        END IF;
    END LOOP;
    RETURN bound;
END
$$;

REVOKE ALL ON FUNCTION
    aidb.tool_param, aidb.tool_params, aidb.checked_params, aidb.bind_statement, aidb.bind_params
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION
    aidb.tool_param, aidb.tool_params, aidb.checked_params, aidb.bind_statement, aidb.bind_params
TO aidb_admins;

-- The tool catalog.

CREATE TABLE aidb.tool_definitions (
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
SELECT pg_extension_config_dump('aidb.tool_definitions', '');

CREATE VIEW aidb.tools AS
    SELECT name, description, tool_type, params, read_only FROM aidb.tool_definitions;
COMMENT ON VIEW aidb.tools IS 'The tools defined in this database';

CREATE FUNCTION aidb.builtin_tool_names() RETURNS text[]
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
        'execute_sql', 'query', 'cancel_query',
        'list_sources', 'list_tables', 'search_tables', 'list_columns', 'describe_table', 'get_schema',
        'explain_query', 'dry_run', 'top_queries', 'database_health',
        'list_semantic_models', 'describe_semantic_model', 'semantic_query',
        'materialize', 'refresh_table', 'drop_materialized']
$$;

CREATE FUNCTION aidb.store_tool(tool aidb.tool_definitions, replace boolean) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF tool.name IS NULL OR tool.name !~ '^[A-Za-z0-9_-]{1,64}$' THEN
        RAISE invalid_name USING
            MESSAGE = format('invalid tool name "%s"', tool.name),
            HINT = 'Model providers accept 1 to 64 ASCII letters, digits, underscores and hyphens.';
    END IF;
    IF tool.name = ANY (aidb.builtin_tool_names()) THEN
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

CREATE FUNCTION aidb.create_sql_tool(
    name text, description text, sql_statement text, params jsonb DEFAULT '[]',
    read_only boolean DEFAULT true, replace boolean DEFAULT false)
RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF description IS NULL OR sql_statement IS NULL OR read_only IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'description, sql_statement and read_only must not be null';
    END IF;
    params := aidb.checked_params(params);
    RETURN aidb.store_tool(
        (name, description, 'sql', read_only, params, aidb.bind_params(sql_statement, params), sql_statement),
        replace);
END
$$;
COMMENT ON FUNCTION aidb.create_sql_tool IS 'Offers one SQL statement as a tool, and returns the tool''s name';

CREATE FUNCTION aidb.delete_tool(name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM aidb.tool_definitions AS tool WHERE tool.name = delete_tool.name COLLATE "C";
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('tool ''%s'' not found in aidb.tools', name);
    END IF;
END
$$;
COMMENT ON FUNCTION aidb.delete_tool IS 'Removes a tool from the catalog';

REVOKE ALL ON aidb.tool_definitions, aidb.tools FROM PUBLIC;
REVOKE ALL ON FUNCTION aidb.builtin_tool_names, aidb.store_tool, aidb.create_sql_tool, aidb.delete_tool FROM PUBLIC;
GRANT SELECT ON aidb.tool_definitions, aidb.tools TO aidb_users, aidb_admins;
GRANT INSERT, UPDATE, DELETE ON aidb.tool_definitions TO aidb_admins;
GRANT EXECUTE ON FUNCTION aidb.builtin_tool_names, aidb.store_tool, aidb.create_sql_tool, aidb.delete_tool
TO aidb_admins;

-- Tools made from functions.

-- Defaults stay with the function: the endpoint leaves omitted arguments out.
CREATE FUNCTION aidb.function_params(function regprocedure) RETURNS jsonb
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
        SELECT aidb.checked_params(jsonb_agg(jsonb_build_object(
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

CREATE FUNCTION aidb.create_function_tool(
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

    RETURN aidb.store_tool(
        (coalesce(name, proc.proname::text COLLATE "default"),
         coalesce(obj_description(function, 'pg_proc'), format('Calls the function %s', function)),
         'function',
         proc.provolatile <> 'v',
         aidb.function_params(function),
         format('%s.%I', proc.pronamespace::regnamespace, proc.proname),
         function::text),
        replace);
END
$$;
COMMENT ON FUNCTION aidb.create_function_tool IS 'Offers a function as a tool, and returns the tool''s name';

REVOKE ALL ON FUNCTION aidb.function_params, aidb.create_function_tool FROM PUBLIC;
GRANT EXECUTE ON FUNCTION aidb.function_params, aidb.create_function_tool TO aidb_admins;

-- The catalog as MCP clients see it. The schemas keep to the part of JSON
-- Schema that every model provider accepts.

CREATE FUNCTION aidb.param_schema(param jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    kind text := param ->> 'kind';
    description text := param ->> 'description';
    default_text text := param ->> 'default';
    schema jsonb;
BEGIN
    schema := CASE kind
        WHEN 'json' THEN '{"type": "object", "properties": {}}'
        WHEN 'bytes' THEN '{"type": "string"}'
        WHEN 'string' THEN jsonb_build_object('type', kind, 'enum', aidb.enum_labels(param ->> 'type'))
        ELSE jsonb_build_object('type', kind)
    END;
    IF kind = 'bytes' THEN
        description := ltrim(description || ' (base64)');
    END IF;

    IF (param ->> 'array')::boolean THEN
        schema := jsonb_build_object('type', 'array', 'items', schema);
    ELSE
        -- A default is shown where its Postgres text has a plain JSON equal.
        schema := schema || jsonb_build_object('default', CASE
            WHEN kind = 'string' THEN to_jsonb(default_text)
            WHEN kind = 'boolean' THEN to_jsonb(default_text::boolean)
            WHEN kind IN ('integer', 'number') AND default_text ~ '^-?[0-9]+([.][0-9]+)?$'
                THEN to_jsonb(default_text::numeric)
        END);
    END IF;
    RETURN jsonb_strip_nulls(schema || jsonb_build_object('description', description));
END
$$;

CREATE FUNCTION aidb.get_mcp_tools() RETURNS TABLE (name text, description text, input_schema jsonb)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT tool.name, tool.description, (
        SELECT jsonb_build_object(
            'type', 'object',
            'properties', coalesce(jsonb_object_agg(param ->> 'name', aidb.param_schema(param)), '{}'),
            'required', jsonb_path_query_array(tool.params, '$[*] ? (@.required == true).name'))
        FROM jsonb_array_elements(tool.params) AS param)
    FROM aidb.tool_definitions AS tool
    ORDER BY tool.name
$$;
COMMENT ON FUNCTION aidb.get_mcp_tools IS 'The catalog''s tools as tools/list shows them';

REVOKE ALL ON FUNCTION aidb.param_schema, aidb.get_mcp_tools FROM PUBLIC;
GRANT EXECUTE ON FUNCTION aidb.param_schema, aidb.get_mcp_tools TO aidb_users, aidb_admins;

-- Where semantic models and metrics are kept, and who sees which.

CREATE TABLE aidb.model_definitions (
    name text COLLATE "C" PRIMARY KEY,
    relation regclass NOT NULL,
    spec jsonb NOT NULL,
    outline jsonb NOT NULL,
    members jsonb NOT NULL
);
COMMENT ON COLUMN aidb.model_definitions.spec IS 'What the author gave';
COMMENT ON COLUMN aidb.model_definitions.outline IS 'What it takes to join through the model: key, relationships, safety';
COMMENT ON COLUMN aidb.model_definitions.members IS 'Dimensions, measures and segments, checked and typed';
-- A dropped table would be dumped as a number, which means another table after a restore.
SELECT pg_extension_config_dump('aidb.model_definitions',
    'WHERE EXISTS (SELECT FROM pg_catalog.pg_class WHERE oid = relation)');

CREATE TABLE aidb.metric_definitions (
    name text COLLATE "C" PRIMARY KEY,
    spec jsonb NOT NULL,
    operands text[] COLLATE "C" NOT NULL,
    models text[] COLLATE "C" NOT NULL,
    sql_type text NOT NULL
);
COMMENT ON COLUMN aidb.metric_definitions.operands IS 'The measures and metrics that it names';
COMMENT ON COLUMN aidb.metric_definitions.models IS 'The models that it reads, also through other metrics';
SELECT pg_extension_config_dump('aidb.metric_definitions', '');

-- Every role learns which models are linked, though not how. Otherwise a role
-- that cannot read one table would be led round it, to a different number.
CREATE VIEW aidb.compiled_models WITH (security_barrier) AS
    SELECT name, relation, state,
           CASE state WHEN 'readable' THEN outline ELSE jsonb_build_object('targets', outline -> 'targets') END AS outline,
           CASE state WHEN 'readable' THEN members END AS members
    FROM (
        SELECT model.*, coalesce((
            SELECT CASE WHEN has_schema_privilege(relnamespace, 'USAGE') AND has_any_column_privilege(oid, 'SELECT')
                        THEN 'readable' ELSE 'denied' END
            FROM pg_class WHERE oid = relation), 'dropped') AS state
        FROM aidb.model_definitions AS model
        OFFSET 0 -- Finds each state once.
    ) AS model;
COMMENT ON VIEW aidb.compiled_models IS 'Semantic models in the form that the endpoint reads';

CREATE VIEW aidb.semantic_models WITH (security_barrier) AS
    SELECT name, spec ->> 'description' AS description, model.relation AS source, spec
    FROM aidb.model_definitions AS model
    JOIN aidb.compiled_models USING (name)
    WHERE state = 'readable' OR state = 'denied' AND pg_has_role('aidb_admins', 'USAGE');
COMMENT ON VIEW aidb.semantic_models IS 'The semantic models whose tables you can read';

CREATE VIEW aidb.metrics WITH (security_barrier) AS
    SELECT name, spec ->> 'description' AS description, sql_type, spec
    FROM aidb.metric_definitions
    WHERE pg_has_role('aidb_admins', 'USAGE')
       OR models <@ ARRAY(SELECT name FROM aidb.compiled_models WHERE state = 'readable');
COMMENT ON VIEW aidb.metrics IS 'The metrics whose tables you can read';

CREATE VIEW aidb.model_required_filters WITH (security_barrier) AS
    SELECT relation, array_agg(DISTINCT dimension ORDER BY dimension) AS required_filters
    FROM aidb.compiled_models, jsonb_array_elements_text(outline -> 'required_filters') AS dimension
    GROUP BY relation;
COMMENT ON VIEW aidb.model_required_filters IS 'The dimensions that the models of a table require a filter on';

REVOKE ALL ON aidb.model_definitions, aidb.metric_definitions,
    aidb.compiled_models, aidb.semantic_models, aidb.metrics, aidb.model_required_filters FROM PUBLIC;
GRANT SELECT, INSERT, UPDATE, DELETE ON aidb.model_definitions, aidb.metric_definitions TO aidb_admins;
GRANT SELECT ON aidb.compiled_models, aidb.semantic_models, aidb.metrics, aidb.model_required_filters TO PUBLIC;

-- Checks of the JSON and the SQL in a model or metric. Nothing here runs that SQL.

-- Every message starts with the path of the fault, as in "measures[2].expr: ".
-- The path of the whole spec is "spec".
CREATE FUNCTION aidb.spec_fault(path text, message text, hint text DEFAULT NULL) RETURNS void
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
CREATE FUNCTION aidb.check_object(path text, object jsonb, shape jsonb, required text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key text;
BEGIN
    IF jsonb_typeof(object) IS DISTINCT FROM 'object' THEN
        PERFORM aidb.spec_fault(path, 'must be an object');
    END IF;
    FOR key IN SELECT jsonb_object_keys(object) LOOP
        IF NOT shape ? key THEN
            PERFORM aidb.spec_fault(path || '.' || key, 'unknown key',
                format('The keys here are: %s.', (SELECT string_agg(k, ', ' ORDER BY k) FROM jsonb_object_keys(shape) AS k)));
        ELSIF strpos(shape ->> key, jsonb_typeof(object -> key)) = 0 THEN
            PERFORM aidb.spec_fault(path || '.' || key,
                format('must be of type %s, not %s', shape ->> key, jsonb_typeof(object -> key)));
        END IF;
    END LOOP;
    FOREACH key IN ARRAY required LOOP
        IF NOT object ? key THEN
            PERFORM aidb.spec_fault(path || '.' || key, 'is required');
        END IF;
    END LOOP;
END
$$;

-- The elements of a list, which may be absent, each with its path.
CREATE FUNCTION aidb.spec_items(list_path text, list jsonb) RETURNS TABLE (path text, item jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF jsonb_array_length(list) > 2000 THEN
        PERFORM aidb.spec_fault(list_path, 'has more than 2000 items');
    END IF;
    RETURN QUERY SELECT format('%s[%s]', list_path, n - 1), value
                 FROM jsonb_array_elements(list) WITH ORDINALITY AS items (value, n);
END
$$;

CREATE FUNCTION aidb.spec_texts(list_path text, list jsonb) RETURNS TABLE (path text, item text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM aidb.spec_fault(i.path, 'must be a string')
    FROM aidb.spec_items(list_path, list) AS i WHERE jsonb_typeof(i.item) <> 'string';
    RETURN QUERY SELECT i.path, i.item #>> '{}' FROM aidb.spec_items(list_path, list) AS i;
END
$$;

CREATE FUNCTION aidb.check_choice(path text, choice text, choices text[]) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb.spec_fault(path, format('"%s" is not a choice here', choice),
        format('The choices are: %s.', coalesce(nullif(array_to_string(choices, ', '), ''), 'none')))
    WHERE choice <> ALL (choices)
$$;

CREATE FUNCTION aidb.check_name(path text, name text, taken text[] DEFAULT '{}') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF name COLLATE "C" !~ '^(?![0-9])([A-Za-z0-9_]|[^[:ascii:]]){1,128}$' THEN
        PERFORM aidb.spec_fault(path, format('invalid name "%s"', name),
            'A name has up to 128 letters, digits and underscores, with no digit first.');
    ELSIF name = ANY (taken) THEN
        PERFORM aidb.spec_fault(path, format('the name "%s" is taken', name));
    END IF;
END
$$;

CREATE FUNCTION aidb.names_in(list jsonb) RETURNS text[]
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT item ->> 'name' FROM jsonb_array_elements(list) AS item)
$$;

-- What a model's table is called in SQL: the model's name, as Postgres reads it without quotes.
CREATE FUNCTION aidb.model_alias(model text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT quote_ident(lower(model COLLATE "C")::name) COLLATE "default"
$$;

-- Gives an author's expression the brackets that it wears in every query, and
-- turns each ${param:NAME} into $n, by its place in params.
CREATE FUNCTION aidb.bracketed(path text, expression text, params text[] DEFAULT '{}') RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    numbers text[] := ARRAY(SELECT format('($%s)', n) FROM generate_subscripts(params, 1) AS n);
BEGIN
    IF expression LIKE '%--%' THEN
        expression := expression || E'\n';
    END IF;
    -- Text that closes its brackets and opens new ones cannot parse in both places.
    PERFORM aidb.bind_statement(format('SELECT CASE WHEN %s THEN 1 END', expression), params, numbers);
    RETURN substr(aidb.bind_statement(format('SELECT (%s)', expression), params, numbers), length('SELECT ') + 1);
EXCEPTION
    WHEN undefined_parameter THEN
        PERFORM aidb.spec_fault(path, SQLERRM, 'Only safety.required_predicates take parameters, written as ${param:NAME}.');
    WHEN syntax_error_or_access_rule_violation OR data_exception OR feature_not_supported THEN
        PERFORM aidb.spec_fault(path, 'is not one SQL expression: ' || SQLERRM);
END
$$;

-- Has Postgres resolve the names in a query made of bracketed expressions.
-- Returns the types of its parameters.
CREATE FUNCTION aidb.analyze_query(path text, query text) RETURNS regtype[]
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
        PERFORM aidb.spec_fault(path, SQLERRM, 'Check the names and types, and qualify whatever is outside pg_catalog with its schema.');
    WHEN OTHERS THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        PERFORM aidb.spec_fault(path, SQLERRM, hint);
END
$$;

CREATE FUNCTION aidb.resolves(query text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM aidb.analyze_query('', query);
    RETURN true;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN false;
END
$$;

-- The type, below any domain, of an expression that ends the given query. A
-- parameter beside it takes on that type, which shows without running anything.
CREATE FUNCTION aidb.expression_type(path text, query_start text, expression text) RETURNS regtype
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT (aidb.analyze_query(path, format('%s coalesce(%s, $1) IS NULL', query_start, expression)))[1]
$$;

REVOKE ALL ON FUNCTION
    aidb.spec_fault, aidb.check_object, aidb.spec_items, aidb.spec_texts, aidb.check_choice, aidb.check_name,
    aidb.names_in, aidb.model_alias, aidb.bracketed, aidb.analyze_query, aidb.resolves, aidb.expression_type
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION
    aidb.spec_fault, aidb.check_object, aidb.spec_items, aidb.spec_texts, aidb.check_choice, aidb.check_name,
    aidb.names_in, aidb.model_alias, aidb.bracketed, aidb.analyze_query, aidb.resolves, aidb.expression_type
TO aidb_admins;

-- Checks the members of a model and gives each the form that the endpoint reads.
-- A scan is the model's table with its alias, ready for FROM.

-- The dimension type for values of an SQL type; null if there is none.
CREATE FUNCTION aidb.dimension_type(sql_type regtype) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE
        WHEN oid = ANY ('{int2, int4, int8, numeric, float4, float8}'::regtype[]) THEN 'number'
        WHEN oid = ANY ('{date, timestamp, timestamptz}'::regtype[]) THEN 'time'
        WHEN oid = 'boolean'::regtype THEN 'bool'
        WHEN oid <> 'money'::regtype AND typcategory NOT IN ('A', 'P') THEN 'string'
    END
    FROM pg_type WHERE oid = sql_type
$$;

CREATE FUNCTION aidb.compile_dimension(path text, dimension jsonb, scan text) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    expression text;
    sql_type regtype;
    type text;
    grains text[];
BEGIN
    PERFORM aidb.check_object(path, dimension,
        '{"name": "string", "description": "string", "expr": "string", "type": "string", "grains": "array"}', '{name, expr}');
    PERFORM aidb.check_choice(path || '.type', dimension ->> 'type', '{string, number, time, bool}');
    expression := aidb.bracketed(path || '.expr', dimension ->> 'expr');
    sql_type := aidb.expression_type(path || '.expr', format('SELECT FROM %s WHERE', scan), expression);
    PERFORM aidb.analyze_query(path || '.expr', format('SELECT %s FROM %s GROUP BY 1', expression, scan));

    IF aidb.dimension_type(sql_type) IS NULL THEN
        PERFORM aidb.spec_fault(path || '.expr', format('a dimension cannot have type %s', sql_type), 'Cast it.');
    END IF;
    -- A domain over an enum has no comparisons. CASE gives it the enum's type, and is planned away.
    IF (SELECT typtype = 'e' FROM pg_type WHERE oid = sql_type)
       AND NOT aidb.resolves(format('SELECT FROM %s WHERE %s = $1', scan, expression)) THEN
        expression := format('(CASE WHEN true THEN %s END)', expression);
    END IF;
    type := coalesce(dimension ->> 'type', aidb.dimension_type(sql_type));
    IF type NOT IN ('string', aidb.dimension_type(sql_type)) THEN
        PERFORM aidb.spec_fault(path || '.type', format('is %s, but the expression gives %s', type, sql_type),
            'Change the type, or cast the expression.');
    END IF;

    IF type = 'time' THEN
        grains := CASE WHEN sql_type <> 'date'::regtype THEN '{hour}'::text[] END || '{day, week, month, quarter, year}';
    ELSIF dimension ? 'grains' THEN
        PERFORM aidb.spec_fault(path || '.grains', 'only a time dimension has grains');
    END IF;
    PERFORM aidb.check_choice(grain.path, grain.item, grains)
    FROM aidb.spec_texts(path || '.grains', dimension -> 'grains') AS grain;

    RETURN jsonb_build_object('grains', grains) || dimension - 'expr' || jsonb_build_object(
        'type', type, 'sql', expression, 'sql_type', sql_type,
        -- Queries search only pg_catalog, where citext, say, would be compared as text.
        'operators', (SELECT oprnamespace::regnamespace FROM pg_operator JOIN pg_type ON typnamespace = oprnamespace
                      WHERE pg_type.oid = sql_type AND (oprname, oprleft, oprright) = ('=', sql_type, sql_type)
                        AND oprnamespace <> 'pg_catalog'::regnamespace));
END
$$;

CREATE FUNCTION aidb.compile_custom_measure(path text, measure jsonb, relation regclass, alias text) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    expression text;
    sql_type regtype;
    columns text[] := ARRAY(SELECT quote_ident(attname) FROM pg_attribute
                            WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum);
    read text[];
BEGIN
    PERFORM aidb.spec_fault(path || '.' || key, 'does not go with a custom aggregate', 'Write it into agg.custom.sql.')
    FROM unnest('{expr, filters}'::text[]) AS key WHERE measure ? key;
    PERFORM aidb.check_object(path || '.agg', measure -> 'agg', '{"custom": "object"}', '{custom}');
    PERFORM aidb.check_object(path || '.agg.custom', measure #> '{agg, custom}', '{"sql": "string"}', '{sql}');
    path := path || '.agg.custom.sql';
    expression := aidb.bracketed(path, measure #>> '{agg, custom, sql}');
    sql_type := aidb.expression_type(path, format('SELECT FROM %s AS %s HAVING', relation, alias), expression);

    IF aidb.resolves(format('SELECT FROM %s AS %s WHERE %s IS NULL', relation, alias, expression)) THEN
        PERFORM aidb.spec_fault(path, 'does not aggregate the model''s rows');
    END IF;

    -- It reads a name if doubling that name makes it ambiguous. Queries give it those columns alone, so never a whole row.
    read := ARRAY(SELECT DISTINCT name FROM unnest(columns || alias) AS name WHERE NOT aidb.resolves(
        format('SELECT %s FROM (SELECT *, NULL AS %s, NULL AS %2$s FROM %s) AS %s', expression, name, relation, alias)) ORDER BY name);
    IF NOT read <@ columns OR strpos(lower(expression), alias || '.*') > 0 THEN
        PERFORM aidb.spec_fault(path, 'reads a whole row', 'Name the columns.');
    END IF;
    RETURN measure || jsonb_build_object('agg', 'custom', 'sql', expression, 'sql_type', sql_type, 'columns', read);
END
$$;

CREATE FUNCTION aidb.compile_measure(path text, measure jsonb, relation regclass, alias text) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    scan text := format('%s AS %s', relation, alias);
    agg text := measure ->> 'agg';
    input text;
    filter record;
    conditions text[];
BEGIN
    PERFORM aidb.check_object(path, measure,
        '{"name": "string", "description": "string", "agg": "string or object", "expr": "string",
          "filters": "array", "format": "string"}', '{name, agg}');
    IF jsonb_typeof(measure -> 'agg') = 'object' THEN
        RETURN aidb.compile_custom_measure(path, measure, relation, alias);
    END IF;
    PERFORM aidb.check_choice(path || '.agg', agg, '{sum, count, count_distinct, avg, min, max}');

    IF agg = 'count' AND coalesce(measure ->> 'expr', '*') = '*' THEN
        input := NULL;
    ELSIF measure ? 'expr' THEN
        input := aidb.bracketed(path || '.expr', measure ->> 'expr');
        -- Postgres would add up reals in single precision, where 16777216 + 1 is 16777216.
        IF aidb.expression_type(path || '.expr', format('SELECT FROM %s WHERE', scan), input) = 'real'::regtype AND agg = 'sum' THEN
            input := format('(%s::float8)', input);
        END IF;
        -- The rows that a join repeats are told apart by comparing it.
        PERFORM aidb.analyze_query(path || '.expr', format('SELECT DISTINCT %s FROM %s', input, scan));
    ELSE
        PERFORM aidb.spec_fault(path || '.expr', 'is required');
    END IF;

    FOR filter IN SELECT * FROM aidb.spec_texts(path || '.filters', measure -> 'filters') LOOP
        filter.item := aidb.bracketed(filter.path, filter.item);
        PERFORM aidb.analyze_query(filter.path, format('SELECT FROM %s WHERE %s', scan, filter.item));
        conditions := conditions || filter.item;
    END LOOP;
    IF conditions IS NOT NULL THEN
        input := format('CASE WHEN %s THEN %s END', array_to_string(conditions, ' AND '), coalesce(input, '1'));
    END IF;

    RETURN measure - 'expr' || jsonb_build_object('sql', input, 'sql_type', aidb.expression_type(
        path || '.expr', format('SELECT FROM %s HAVING', scan),
        format('%s(%s)', replace(agg, '_distinct', ''), coalesce(input, '*'))));
END
$$;

-- A filter may name another model, which need not exist yet.
CREATE FUNCTION aidb.compile_segment(path text, segment jsonb, model text, members jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    filter record;
    member text;
    op text;
    texts text[];
    filters jsonb := '[]';
    own text[] := ARRAY(
        SELECT concat_ws('.', model, own ->> 'name', grain)
        FROM jsonb_array_elements((members -> 'dimensions') || (members -> 'measures')) AS own,
             jsonb_array_elements_text('[null]' || coalesce(own -> 'grains', '[]')) AS grain);
BEGIN
    PERFORM aidb.check_object(path, segment, '{"name": "string", "description": "string", "filters": "array"}', '{name, filters}');
    IF segment -> 'filters' = '[]' THEN
        PERFORM aidb.spec_fault(path || '.filters', 'is empty');
    END IF;
    FOR filter IN SELECT * FROM aidb.spec_items(path || '.filters', segment -> 'filters') LOOP
        PERFORM aidb.check_object(filter.path, filter.item, '{"member": "string", "op": "string", "values": "array"}', '{member, op}');
        member := filter.item ->> 'member';
        IF split_part(member, '.', 1) IN (model, member) THEN
            PERFORM aidb.check_choice(filter.path || '.member', member, own);
        END IF;
        op := filter.item ->> 'op';
        PERFORM aidb.check_choice(filter.path || '.op', op,
            '{equals, not_equals, in, not_in, gt, gte, lt, lte, in_range, contains, starts_with, ends_with, is_null, is_not_null}');

        PERFORM aidb.spec_fault(value.path, 'must be a string, number or boolean')
        FROM aidb.spec_items(filter.path || '.values', filter.item -> 'values') AS value
        WHERE jsonb_typeof(value.item) NOT IN ('string', 'number', 'boolean');
        texts := ARRAY(SELECT jsonb_array_elements_text(filter.item -> 'values'));
        IF NOT (CASE WHEN op IN ('is_null', 'is_not_null') THEN cardinality(texts) = 0
                     WHEN op IN ('gt', 'gte', 'lt', 'lte') THEN cardinality(texts) = 1
                     WHEN op = 'in_range' THEN cardinality(texts) = 2
                     ELSE cardinality(texts) > 0 END) THEN
            PERFORM aidb.spec_fault(filter.path || '.values', format('%s cannot take %s values', op, cardinality(texts)));
        END IF;
        filters := filters || (filter.item || jsonb_build_object('values', texts));
    END LOOP;
    RETURN segment || jsonb_build_object('filters', filters);
END
$$;

CREATE FUNCTION aidb.compile_members(spec jsonb, relation regclass) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    alias text := aidb.model_alias(spec ->> 'name');
    members jsonb := '{}';
    list text;
    compiled jsonb[];
    member record;
    taken text[] := '{}';
BEGIN
    FOREACH list IN ARRAY '{dimensions, measures, segments}'::text[] LOOP
        compiled := '{}';
        -- A filter's member may be a dimension or a measure, so those two share their names.
        IF list = 'segments' THEN
            taken := '{}';
        END IF;
        FOR member IN SELECT * FROM aidb.spec_items(list, spec -> list) LOOP
            compiled := compiled || jsonb_strip_nulls(CASE list
                WHEN 'dimensions' THEN aidb.compile_dimension(member.path, member.item, format('%s AS %s', relation, alias))
                WHEN 'measures' THEN aidb.compile_measure(member.path, member.item, relation, alias)
                ELSE aidb.compile_segment(member.path, member.item, spec ->> 'name', members) END);
            PERFORM aidb.check_name(member.path || '.name', member.item ->> 'name', taken);
            taken := taken || (member.item ->> 'name');
        END LOOP;
        members := members || jsonb_build_object(list, compiled);
    END LOOP;
    RETURN members;
END
$$;

REVOKE ALL ON FUNCTION
    aidb.dimension_type, aidb.compile_dimension, aidb.compile_custom_measure, aidb.compile_measure,
    aidb.compile_segment, aidb.compile_members
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION
    aidb.dimension_type, aidb.compile_dimension, aidb.compile_custom_measure, aidb.compile_measure,
    aidb.compile_segment, aidb.compile_members
TO aidb_admins;

-- Defining semantic models.

CREATE FUNCTION aidb.resolve_source(written text) RETURNS regclass
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts name[];
    matches regclass[];
BEGIN
    BEGIN
        parts := parse_ident(written);
    EXCEPTION WHEN invalid_parameter_value THEN
        PERFORM aidb.spec_fault('source', SQLERRM);
    END;
    -- The caller's search_path has no say, so a bare name must be unique.
    matches := ARRAY(
        SELECT pg_class.oid FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE relname = parts[cardinality(parts)] AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relpersistence <> 't'
          AND (parts = ARRAY[nspname, relname] OR cardinality(parts) = 1 AND nspname NOT IN ('information_schema', 'aidb'))
        ORDER BY nspname);
    IF cardinality(matches) = 0 THEN
        PERFORM aidb.spec_fault('source', format('there is no permanent table or view %s', written));
    ELSIF cardinality(matches) > 1 THEN
        PERFORM aidb.spec_fault('source', format('%s could be any of %s', written, array_to_string(matches, ', ')),
            'Qualify it with its schema.');
    END IF;
    RETURN matches[1];
END
$$;

CREATE FUNCTION aidb.column_names(relation regclass, numbers smallint[]) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = relation AND attnum = ANY (numbers)
                 ORDER BY array_position(numbers, attnum))
$$;

-- Returns the key's columns, quoted for SQL.
CREATE FUNCTION aidb.compile_primary_key(declared jsonb, relation regclass) RETURNS text[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM aidb.spec_fault(path, format('%s has no column "%s"', relation, item))
    FROM aidb.spec_texts('primary_key', declared)
    WHERE NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND attname::text = item AND attnum > 0);

    RETURN ARRAY(SELECT quote_ident(key) FROM jsonb_array_elements_text(coalesce(declared, (
        SELECT to_jsonb(aidb.column_names(relation, conkey)) FROM pg_constraint WHERE conrelid = relation AND contype = 'p'
    ))) AS key);
END
$$;

CREATE FUNCTION aidb.check_join(path text, condition text, relation regclass, target text, target_relation regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
    tables text := format('%s AS this, %s AS %s', relation, target_relation, aidb.model_alias(target));
BEGIN
    PERFORM aidb.analyze_query(path, format('SELECT FROM %s WHERE %s', tables, condition));
    -- With each table there twice, a bare column is ambiguous.
    IF NOT aidb.resolves(format('SELECT FROM %s, %s AS "1", %s AS "2" WHERE %s', tables, relation, target_relation, condition)) THEN
        PERFORM aidb.spec_fault(path, format('write each column as this.column or %s.column', aidb.model_alias(target)));
    END IF;
END
$$;

CREATE FUNCTION aidb.compile_relationships(spec jsonb, source regclass) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    path text;
    relationship jsonb;
    condition text;
    compiled jsonb := '[]';
BEGIN
    FOR path, relationship IN SELECT * FROM aidb.spec_items('relationships', spec -> 'relationships') LOOP
        PERFORM aidb.check_object(path, relationship,
            '{"name": "string", "description": "string", "kind": "string", "target": "string", "on": "string"}',
            '{name, kind, target, on}');
        PERFORM aidb.check_name(path || '.name', relationship ->> 'name', aidb.names_in(compiled));
        PERFORM aidb.check_choice(path || '.kind', relationship ->> 'kind', '{many_to_one, one_to_one, one_to_many}');
        PERFORM aidb.check_name(path || '.target', relationship ->> 'target');
        IF relationship -> 'target' = spec -> 'name' THEN
            PERFORM aidb.spec_fault(path || '.target', 'a model cannot be its own target',
                'Define a second model on the same table, named for the part that it plays.');
        END IF;

        condition := aidb.bracketed(path || '.on', relationship ->> 'on');
        PERFORM aidb.check_join(path || '.on', condition, source, target.name, target.relation)
        FROM aidb.compiled_models AS target
        WHERE target.name = relationship ->> 'target' AND state <> 'dropped';
        compiled := compiled || (relationship || jsonb_build_object('on', condition));
    END LOOP;
    RETURN compiled;
END
$$;

-- Checks the relationships that have been waiting for this table.
CREATE FUNCTION aidb.check_joins_to(target text, target_relation regclass) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb.check_join(format('source: %s.on of model "%s"', path, name), item ->> 'on', relation, target, target_relation)
    FROM aidb.model_definitions, aidb.spec_items('relationships', outline -> 'relationships')
    WHERE outline -> 'targets' ? target AND item ->> 'target' = target AND name <> target
      AND EXISTS (SELECT FROM pg_class WHERE oid = relation)
$$;

CREATE FUNCTION aidb.compile_safety(safety jsonb, scan text, dimensions text[]) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET IntervalStyle = postgres AS $$
DECLARE
    predicate record;
    params text[];
    max_rows numeric;
    timeout interval;
BEGIN
    PERFORM aidb.check_object('safety', safety,
        '{"required_predicates": "array", "require_filters_on": "array", "require_at_least_one_filter": "boolean",
          "max_rows": "number", "timeout": "string"}', '{}');
    FOR predicate IN SELECT * FROM aidb.spec_texts('safety.required_predicates', safety -> 'required_predicates') LOOP
        params := ARRAY(SELECT DISTINCT hit[1]
                        FROM regexp_matches(predicate.item, '[$][{](param:[A-Za-z_][A-Za-z0-9_]*)[}]', 'g') AS hit);
        -- One inside quotes would compare with its own spelling, and never be asked for.
        PERFORM aidb.spec_fault(predicate.path, format('${%s} is inside a string or comment', param), 'Write it without quotes.')
        FROM unnest(params) AS param
        WHERE strpos(aidb.bracketed(predicate.path, predicate.item, params), format('${%s}', param)) > 0;
        PERFORM aidb.analyze_query(predicate.path,
            format('SELECT FROM %s WHERE %s', scan, aidb.bracketed(predicate.path, predicate.item, params)));
    END LOOP;
    PERFORM aidb.check_choice(path, item, dimensions)
    FROM aidb.spec_texts('safety.require_filters_on', safety -> 'require_filters_on');

    max_rows := safety -> 'max_rows';
    IF max_rows NOT BETWEEN 1 AND 1e9 OR max_rows % 1 <> 0 THEN
        PERFORM aidb.spec_fault('safety.max_rows', 'must be a whole number from 1 to 1000000000');
    END IF;
    BEGIN
        timeout := safety ->> 'timeout';
    EXCEPTION WHEN data_exception THEN
        timeout := '0';
    END;
    IF timeout NOT BETWEEN '1ms' AND '1 day' THEN
        PERFORM aidb.spec_fault('safety.timeout', 'must be a duration from 1ms to 24h, such as 10s');
    END IF;

    RETURN jsonb_build_object(
        'predicates', safety -> 'required_predicates', 'required_filters', safety -> 'require_filters_on',
        'needs_filter', safety -> 'require_at_least_one_filter',
        'max_rows', max_rows::integer, 'timeout_ms', (extract(epoch FROM timeout) * 1000)::integer);
END
$$;

CREATE FUNCTION aidb.create_semantic_model(spec jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    model aidb.model_definitions;
BEGIN
    spec := jsonb_strip_nulls(spec);
    PERFORM aidb.check_object('', spec,
        '{"name": "string", "description": "string", "source": "string", "primary_key": "array", "dimensions": "array",
          "measures": "array", "relationships": "array", "segments": "array", "safety": "object"}', '{name, source}');
    model.name := spec ->> 'name';
    PERFORM aidb.check_name('name', model.name);
    IF aidb.model_alias(model.name) = 'this' THEN
        PERFORM aidb.spec_fault('name', '"this" is reserved for relationships');
    END IF;
    model.spec := spec;
    model.relation := aidb.resolve_source(spec ->> 'source');
    model.members := aidb.compile_members(spec, model.relation);
    model.outline := jsonb_strip_nulls(
        jsonb_build_object(
            'description', spec -> 'description',
            'alias', aidb.model_alias(model.name),
            'alias_is_column', EXISTS (SELECT FROM pg_attribute
                                       WHERE attrelid = model.relation AND quote_ident(attname) = aidb.model_alias(model.name)),
            'primary_key', aidb.compile_primary_key(spec -> 'primary_key', model.relation),
            'relationships', aidb.compile_relationships(spec, model.relation),
            'targets', jsonb_path_query_array(spec, '$.relationships[*].target'))
        || aidb.compile_safety(coalesce(spec -> 'safety', '{}'),
               format('%s AS %s', model.relation, aidb.model_alias(model.name)), aidb.names_in(model.members -> 'dimensions')));

    IF NOT EXISTS (SELECT FROM aidb.model_definitions WHERE name = model.name AND relation = model.relation) THEN
        PERFORM aidb.check_joins_to(model.name, model.relation);
    END IF;
    INSERT INTO aidb.model_definitions SELECT model.*
    ON CONFLICT (name) DO UPDATE
        SET (relation, spec, outline, members) = (model.relation, model.spec, model.outline, model.members);
    RETURN model.name;
END
$$;
COMMENT ON FUNCTION aidb.create_semantic_model IS 'Creates or replaces a semantic model, and returns its name';

CREATE FUNCTION aidb.delete_semantic_model(name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM aidb.model_definitions AS model WHERE model.name = delete_semantic_model.name COLLATE "C";
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('semantic model "%s" does not exist', name);
    END IF;
END
$$;
COMMENT ON FUNCTION aidb.delete_semantic_model IS 'Removes a semantic model';

REVOKE ALL ON FUNCTION
    aidb.resolve_source, aidb.column_names, aidb.compile_primary_key, aidb.check_join, aidb.compile_relationships,
    aidb.check_joins_to, aidb.compile_safety, aidb.create_semantic_model, aidb.delete_semantic_model
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION
    aidb.resolve_source, aidb.column_names, aidb.compile_primary_key, aidb.check_join, aidb.compile_relationships,
    aidb.check_joins_to, aidb.compile_safety, aidb.create_semantic_model, aidb.delete_semantic_model
TO aidb_admins;

-- Defining metrics: arithmetic on measures and on other metrics.

-- The given measures and metrics, and all that those are made of.
CREATE FUNCTION aidb.operands_below(names text[]) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE below (operand) AS (
        SELECT unnest(names) COLLATE "C"
        UNION
        SELECT unnest(operands) FROM below JOIN aidb.metric_definitions ON name = operand
    )
    SELECT ARRAY(TABLE below)
$$;

-- Also refuses an operand that the metric cannot be made of.
CREATE FUNCTION aidb.operand_type(path text, operand text, metric text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    found_type text := coalesce(
        (SELECT sql_type FROM aidb.metric_definitions WHERE name = operand),
        (SELECT measure ->> 'sql_type' FROM aidb.model_definitions, jsonb_array_elements(members -> 'measures') AS measure
         WHERE name = split_part(operand, '.', 1) AND name || '.' || (measure ->> 'name') = operand));
BEGIN
    IF metric = ANY (aidb.operands_below(ARRAY[operand])) THEN
        PERFORM aidb.spec_fault(path, format('"%s" makes a cycle: it leads back to "%s"', operand, metric));
    END IF;
    IF found_type IS NULL THEN
        PERFORM aidb.spec_fault(path, format('there is no measure or metric "%s"', operand),
            'Write model.measure or the name of a metric, and define that first.');
    END IF;
    RETURN found_type;
END
$$;

CREATE FUNCTION aidb.create_metric(spec jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    metric aidb.metric_definitions;
    side text;
    operand text;
    expression text;
BEGIN
    spec := jsonb_strip_nulls(spec);
    PERFORM aidb.check_object('', spec,
        '{"name": "string", "description": "string", "format": "string", "kind": "object"}', '{name, kind}');
    PERFORM aidb.check_name('name', spec ->> 'name');
    PERFORM aidb.check_object('kind', spec -> 'kind', '{"ratio": "object", "derived": "object"}', '{}');
    IF (spec -> 'kind' ? 'ratio') = (spec -> 'kind' ? 'derived') THEN
        PERFORM aidb.spec_fault('kind', 'needs exactly one of ratio and derived');
    END IF;
    metric := (spec ->> 'name', spec, '{}'::text[], '{}'::text[], 'numeric'::text);

    IF spec -> 'kind' ? 'ratio' THEN
        PERFORM aidb.check_object('kind.ratio', spec #> '{kind, ratio}',
            '{"numerator": "string", "denominator": "string"}', '{numerator, denominator}');
        FOREACH side IN ARRAY '{numerator, denominator}'::text[] LOOP
            operand := spec #> '{kind, ratio}' ->> side;
            PERFORM aidb.analyze_query('kind.ratio.' || side,
                format('SELECT NULL::%s::numeric', aidb.operand_type('kind.ratio.' || side, operand, metric.name)));
            metric.operands := metric.operands || operand;
        END LOOP;
    ELSE
        PERFORM aidb.check_object('kind.derived', spec #> '{kind, derived}', '{"expr": "string"}', '{expr}');
        expression := spec #>> '{kind, derived, expr}';
        metric.operands := ARRAY(SELECT DISTINCT hit[1] FROM regexp_matches(expression, '[{]([^{}]*)[}]', 'g') AS hit);
        IF metric.operands = '{}' THEN
            PERFORM aidb.spec_fault('kind.derived.expr', 'names no measure', 'Write each in braces, as in {orders.revenue}.');
        END IF;
        FOREACH operand IN ARRAY metric.operands LOOP
            expression := replace(expression, '{' || operand || '}',
                format('(NULL::%s)', aidb.operand_type('kind.derived.expr', operand, metric.name)));
        END LOOP;
        expression := aidb.bracketed('kind.derived.expr', expression);
        PERFORM aidb.analyze_query('kind.derived.expr', 'SELECT ' || expression);
        -- Queries put this factor before each division, which makes a quotient of integers numeric.
        metric.sql_type := aidb.expression_type('kind.derived.expr', 'SELECT WHERE',
            regexp_replace(expression, $re$(?<![|*])/(?![*)])(?=(?:[^']*'[^']*')*[^']*$)$re$, ' * 1::numeric /', 'g'));
    END IF;

    INSERT INTO aidb.metric_definitions SELECT metric.*
    ON CONFLICT (name) DO UPDATE SET (spec, operands, sql_type) = (metric.spec, metric.operands, metric.sql_type);
    UPDATE aidb.metric_definitions
    SET models = ARRAY(SELECT DISTINCT split_part(below, '.', 1) FROM unnest(aidb.operands_below(operands)) AS below WHERE below LIKE '%.%')
    WHERE metric.name = ANY (aidb.operands_below(ARRAY[name]));
    RETURN metric.name;
END
$$;
COMMENT ON FUNCTION aidb.create_metric IS 'Creates or replaces a metric, and returns its name';

CREATE FUNCTION aidb.delete_metric(name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM aidb.metric_definitions AS metric WHERE metric.name = delete_metric.name COLLATE "C";
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('metric "%s" does not exist', name);
    END IF;
END
$$;
COMMENT ON FUNCTION aidb.delete_metric IS 'Removes a metric';

REVOKE ALL ON FUNCTION aidb.operand_type, aidb.operands_below, aidb.create_metric, aidb.delete_metric
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION aidb.operand_type, aidb.operands_below, aidb.create_metric, aidb.delete_metric
TO aidb_admins;

-- Drafting a model from a table's columns, keys and comments.

CREATE FUNCTION aidb.draft_name(words text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT regexp_replace(regexp_replace(lower(words COLLATE "C"), '((?![a-z0-9_])[[:ascii:]])+', '_', 'g'), '^(?=[0-9]|this$)', '_')
$$;

-- A table keeps the name of its model. A new name has the schema in it if another table could claim it too.
CREATE FUNCTION aidb.draft_model_name(source regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(
        (SELECT min(name) FROM aidb.model_definitions WHERE relation = source) COLLATE "default",
        aidb.draft_name(CASE WHEN EXISTS (
            SELECT FROM pg_class AS other
            WHERE other.relname = own.relname AND other.oid <> own.oid AND other.relkind IN ('r', 'p', 'v', 'm', 'f')
              AND other.relpersistence <> 't' AND other.relnamespace <> ALL ('{information_schema, aidb}'::regnamespace[])
        ) OR EXISTS (
            SELECT FROM aidb.compiled_models WHERE name = aidb.draft_name(relname) AND state <> 'dropped'
        ) THEN nspname || '_' ELSE '' END || relname) COLLATE "default")
    FROM pg_class AS own JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE own.oid = source
$$;

-- A second key to one table would make every join to it ambiguous, so only the first is drafted.
CREATE FUNCTION aidb.draft_relationships(relation regclass) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_agg(jsonb_build_object('name', target, 'kind', 'many_to_one', 'target', target, 'on', (
        SELECT string_agg(format('this.%I %s %s.%I', own,
            CASE oprnamespace WHEN 'pg_catalog'::regnamespace THEN oprname::text
                 ELSE format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) END,
            aidb.model_alias(target), other), ' AND ' ORDER BY n)
        FROM unnest(aidb.column_names(relation, conkey), aidb.column_names(confrelid, confkey), conpfeqop)
             WITH ORDINALITY AS pair (own, other, equality, n)
        JOIN pg_operator ON pg_operator.oid = equality)) ORDER BY conkey)
    FROM (
        SELECT DISTINCT ON (target) target, conkey, confrelid, confkey, conpfeqop
        FROM pg_constraint AS key, aidb.draft_model_name(confrelid) AS target
        WHERE conrelid = relation AND contype = 'f' AND target <> aidb.draft_model_name(relation)
          -- A key to a partitioned table is repeated for each partition.
          AND NOT EXISTS (SELECT FROM pg_constraint AS parent WHERE parent.oid = key.conparentid AND parent.conrelid = relation)
        ORDER BY target, conkey
    ) AS keys
$$;

-- Numbers outside keys are summed. Every other column that can be grouped is a dimension.
CREATE FUNCTION aidb.draft_members(relation regclass) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    attribute record;
    member jsonb;
    dimensions jsonb := '[]';
    measures jsonb := '[{"name": "count", "agg": "count"}]';
    type text;
    summed boolean;
    name text;
BEGIN
    FOR attribute IN
        SELECT attname, attnum, quote_ident(attname) || CASE WHEN atttypid = 'money'::regtype THEN '::numeric' ELSE '' END AS expr,
               attname ~* '(^|_)id$' OR EXISTS (
                   SELECT FROM pg_constraint WHERE conrelid = relation AND contype IN ('p', 'f') AND attnum = ANY (conkey)) AS is_key
        FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum
    LOOP
        BEGIN
            type := aidb.compile_dimension('', jsonb_build_object('name', '', 'expr', attribute.expr), relation::text) ->> 'type';
        EXCEPTION WHEN invalid_parameter_value THEN
            CONTINUE;
        END;
        summed := type = 'number' AND NOT attribute.is_key;
        name := CASE WHEN summed THEN 'sum_' ELSE '' END || aidb.draft_name(attribute.attname);
        WHILE name = ANY (aidb.names_in(dimensions || measures)) LOOP
            name := name || '_' || attribute.attnum;
        END LOOP;
        member := jsonb_build_object('name', name, 'expr', attribute.expr, 'description', col_description(relation, attribute.attnum));
        IF summed THEN
            measures := measures || (member || '{"agg": "sum"}');
        ELSE
            dimensions := dimensions || (member || jsonb_build_object('type', type));
        END IF;
    END LOOP;
    RETURN jsonb_build_object('dimensions', dimensions, 'measures', measures);
END
$$;

CREATE FUNCTION aidb.draft_semantic_model(relation regclass) RETURNS jsonb
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_strip_nulls(aidb.draft_members(relation) || jsonb_build_object(
        'name', aidb.draft_model_name(relation),
        'description', obj_description(relation, 'pg_class'),
        'source', aidb.resolve_source(relation::text),
        'primary_key', (SELECT aidb.column_names(relation, conkey) FROM pg_constraint WHERE conrelid = relation AND contype = 'p'),
        'relationships', aidb.draft_relationships(relation)))
$$;
COMMENT ON FUNCTION aidb.draft_semantic_model IS 'A spec for aidb.create_semantic_model, to start from';

REVOKE ALL ON FUNCTION
    aidb.draft_name, aidb.draft_model_name, aidb.draft_relationships, aidb.draft_members, aidb.draft_semantic_model
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION
    aidb.draft_name, aidb.draft_model_name, aidb.draft_relationships, aidb.draft_members, aidb.draft_semantic_model
TO aidb_admins;

-- Notes on tables, which the schema tools show to agents.

-- A regclass follows a rename and is dumped as a name. Nothing tells us of a
-- DROP TABLE, so every reader skips the rows that one leaves behind.
CREATE TABLE aidb.note_definitions (
    relation regclass PRIMARY KEY,
    wiki text,
    examples text[] NOT NULL,
    required_filters text[] NOT NULL
);
SELECT pg_extension_config_dump('aidb.note_definitions',
    'WHERE EXISTS (SELECT FROM pg_catalog.pg_class WHERE oid OPERATOR(pg_catalog.=) relation)');

-- For a dropped table every check gives null.
CREATE VIEW aidb.table_notes WITH (security_barrier) AS
    SELECT relation, wiki, examples, required_filters FROM aidb.note_definitions
    WHERE has_schema_privilege((SELECT relnamespace FROM pg_class WHERE oid = relation), 'USAGE')
      AND (has_table_privilege(relation, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER')
           OR has_any_column_privilege(relation, 'SELECT, INSERT, UPDATE, REFERENCES'));
COMMENT ON VIEW aidb.table_notes IS 'The notes on the tables that the current role has a privilege on';

CREATE FUNCTION aidb.annotate_table(
    relation regclass, wiki text DEFAULT NULL, examples text[] DEFAULT NULL, required_filters text[] DEFAULT NULL)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    IF NOT EXISTS (
        SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relpersistence <> 't'
    ) THEN
        RAISE wrong_object_type USING
            MESSAGE = format('cannot annotate %s', coalesce(relation::text, 'null')),
            HINT = 'Name a table, view, materialized view or foreign table that is not temporary.';
    END IF;
    IF array_ndims(examples) > 1 OR array_ndims(required_filters) > 1
        OR EXISTS (SELECT FROM unnest(examples) AS entry WHERE entry IS NULL)
        OR EXISTS (SELECT FROM unnest(required_filters) AS entry WHERE entry IS NULL)
    THEN
        RAISE invalid_parameter_value USING MESSAGE = 'examples and required_filters must be flat arrays without nulls';
    END IF;

    INSERT INTO aidb.note_definitions AS note
    VALUES (relation, nullif(wiki, ''), coalesce(examples, '{}'), coalesce(required_filters, '{}'))
    ON CONFLICT ON CONSTRAINT note_definitions_pkey DO UPDATE SET
        wiki = nullif(coalesce(wiki, note.wiki), ''),
        examples = coalesce(examples, note.examples),
        required_filters = coalesce(required_filters, note.required_filters);

    -- A dropped table's notes must not wait for another table to be given its OID.
    DELETE FROM aidb.note_definitions AS note
    WHERE note.wiki IS NULL AND note.examples = '{}' AND note.required_filters = '{}'
       OR NOT EXISTS (SELECT FROM pg_class WHERE oid = note.relation);
END
$$;
COMMENT ON FUNCTION aidb.annotate_table IS
    'Stores notes on a table for agents; a null argument keeps that note, and an empty one removes it';

REVOKE ALL ON aidb.note_definitions, aidb.table_notes FROM PUBLIC;
REVOKE ALL ON FUNCTION aidb.annotate_table FROM PUBLIC;
GRANT SELECT ON aidb.table_notes TO PUBLIC;
GRANT SELECT, INSERT, UPDATE, DELETE ON aidb.note_definitions TO aidb_admins;
GRANT EXECUTE ON FUNCTION aidb.annotate_table TO aidb_admins;

-- Where agents keep results, and what each result was made from.

CREATE SCHEMA materialized;
COMMENT ON SCHEMA materialized IS 'Tables that agents made from queries, files and URLs';
-- Default privileges may have let somebody create here.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
        FROM pg_namespace, aclexplode(nspacl) AS acl
        WHERE nspname = 'materialized' AND acl.grantee <> nspowner
    LOOP
        EXECUTE format('REVOKE CREATE ON SCHEMA materialized FROM %s', grantee);
    END LOOP;
END
$$;
GRANT USAGE ON SCHEMA materialized TO PUBLIC;

-- An origin runs with the rights of whoever refreshes the table. So it counts
-- only while the OID, the name and the owner are all as they were: a new owner,
-- or a table that reuses the OID, inherits nothing.
CREATE TABLE aidb.materialized_origins (
    relation regclass NOT NULL,
    table_name name NOT NULL,
    author name NOT NULL,
    origin json NOT NULL,
    PRIMARY KEY (relation, author)
);
COMMENT ON TABLE aidb.materialized_origins IS 'What refresh_table runs again; each role sees only its own';

-- Origins of dropped tables stay within their author's reach, to be deleted.
ALTER TABLE aidb.materialized_origins ENABLE ROW LEVEL SECURITY;
CREATE POLICY very_owner ON aidb.materialized_origins
    USING (author = current_user AND NOT EXISTS (
        SELECT FROM pg_class
        WHERE oid = relation AND relname = table_name AND pg_get_userbyid(relowner) <> author))
    WITH CHECK (author = current_user AND EXISTS (
        SELECT FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE pg_class.oid = relation AND relname = table_name AND pg_get_userbyid(relowner) = author
          AND nspname = 'materialized'));

REVOKE ALL ON aidb.materialized_origins FROM PUBLIC;
GRANT SELECT, INSERT, DELETE ON aidb.materialized_origins TO PUBLIC;

SELECT pg_extension_config_dump('aidb.materialized_origins', $$WHERE EXISTS (
    SELECT FROM pg_catalog.pg_class
    WHERE oid = relation AND relname = table_name AND pg_catalog.pg_get_userbyid(relowner) = author)$$);
