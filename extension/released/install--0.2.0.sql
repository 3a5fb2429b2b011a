
-- What only a first install does. An update runs every file but this one.

-- Roles belong to the cluster, so another database or a restored dump may have
-- brought them already. One that somebody can act as is not ours.
DO $$
DECLARE
    role_name text;
BEGIN
    FOREACH role_name IN ARRAY ARRAY['aidb_users', 'aidb_admins'] LOOP
        IF to_regrole(role_name) IS NULL THEN
            BEGIN
                EXECUTE format('CREATE ROLE %I NOLOGIN', role_name);
            EXCEPTION WHEN insufficient_privilege THEN
                RAISE insufficient_privilege USING
                    MESSAGE = format('permission denied to create role "%s"', role_name),
                    HINT = 'Install as a role with CREATEROLE, or have one run CREATE ROLE aidb_users; CREATE ROLE aidb_admins.';
            END;
        ELSIF (SELECT rolcanlogin OR rolsuper FROM pg_roles WHERE rolname = role_name) THEN
            RAISE duplicate_object USING
                MESSAGE = format('role "%s" already exists and can log in or is a superuser', role_name),
                HINT = 'Rename that role, or make it NOLOGIN NOSUPERUSER.';
        END IF;
    END LOOP;
END
$$;

-- Whoever made a schema can plant things in it, so neither of ours is ever adopted.
DO $$
DECLARE
    taken name := (SELECT min(nspname) FROM pg_namespace WHERE nspname IN ('aidb', 'materialized'));
BEGIN
    IF taken IS NOT NULL THEN
        RAISE duplicate_schema USING
            MESSAGE = format('schema "%s" already exists', taken),
            DETAIL = 'mcp_endpoint makes the schemas aidb and materialized itself.',
            HINT = format('Rename it with ALTER SCHEMA %1$I RENAME TO %1$s_old, or drop it, and try again.', taken);
    END IF;
END
$$;

CREATE SCHEMA aidb;
COMMENT ON SCHEMA aidb IS 'What the MCP endpoint offers to agents';
CREATE SCHEMA materialized;
COMMENT ON SCHEMA materialized IS 'Tables that agents made from queries, files and URLs';

-- Default privileges may have let somebody create in them.
DO $$
DECLARE
    schema name;
    grantee text;
BEGIN
    FOR schema, grantee IN
        SELECT DISTINCT nspname, CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
        FROM pg_namespace, aclexplode(nspacl) AS acl
        WHERE nspname IN ('aidb', 'materialized') AND acl.grantee <> nspowner
    LOOP
        EXECUTE format('REVOKE CREATE ON SCHEMA %I FROM %s', schema, grantee);
    END LOOP;
END
$$;

-- Built-in tools need no membership, so each object guards itself.
GRANT USAGE ON SCHEMA aidb, materialized TO PUBLIC;

-- aidb.bind_statement for a server that cannot load our library. It does what
-- extension/bind_statement.c does, and a test compares the two.

-- Postgres parses a whole string before it runs any of it. The statement that
-- is put first always fails, so nothing after it runs.
CREATE OR REPLACE FUNCTION aidb.check_syntax(statements text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
BEGIN
    EXECUTE 'SELECT $1; ' || statements;
EXCEPTION WHEN undefined_parameter THEN
    RETURN;
END
$$;

-- The comment that sql starts with. Comments nest.
CREATE OR REPLACE FUNCTION aidb.leading_comment(sql text) RETURNS text
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    comment text := '';
    depth integer := 0;
    part text;
BEGIN
    FOR part IN SELECT (regexp_matches(sql, '/\*|\*/|[^/*]+|.', 'g'))[1] LOOP
        comment := comment || part;
        depth := depth + (part = '/*')::integer - (part = '*/')::integer;
        EXIT WHEN depth = 0;
    END LOOP;
    RETURN comment;
END
$$;

-- Splits sql into comments, dollar-quoted texts, parameters, semicolons, and all that stands between them.
CREATE OR REPLACE FUNCTION aidb.sql_pieces(sql text) RETURNS SETOF text
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $function$
DECLARE
    pattern CONSTANT text := $pattern$(?x)
          --[^\n\r]* | /\*(?:[^*/]|\*(?!/)|/(?!\*))*\*/ | /\*
        | \$\$(?:[^$]|\$(?!\$))*\$\$ | \$(?![0-9])(?:\w|[^[:ascii:]])+\$
        | \$\{[^}]*\} | \$[0-9]+
        | (?: [eE]'(?:[^'\\]|\\.|'')*'(?!') | '[^']*' | "[^"]*" | -(?!-) | /(?!\*) | (?![-/'"$;A-Za-z_])[[:ascii:]]
              | (?![eE]')(?:[A-Za-z_]|[^[:ascii:]])(?:[\w$]|[^[:ascii:]])*(?![\w$])(?![^[:ascii:]]) )+
        | . $pattern$;
    piece text;
    done integer;
BEGIN
    WHILE sql <> '' LOOP
        done := 0;
        FOR piece IN SELECT (regexp_matches(sql COLLATE "C", pattern, 'g'))[1] LOOP
            -- The pattern finds only the start of a nested comment or a $tag$ quote. Matching starts over after one.
            EXIT WHEN piece = '/*' OR piece ~ '^\$[^${]+\$$';
            RETURN NEXT piece;
            done := done + length(piece);
        END LOOP;
        sql := substr(sql, done + 1);
        EXIT WHEN sql = '';
        piece := CASE piece WHEN '/*' THEN aidb.leading_comment(sql)
                            ELSE left(sql, 2 * length(piece) + length(split_part(sql, piece, 2))) END;
        RETURN NEXT piece;
        sql := substr(sql, length(piece) + 1);
    END LOOP;
END
$function$;

CREATE OR REPLACE FUNCTION aidb.bind_statement(statement text, names text[], replacements text[]) RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    piece text;
    name text;
    bound text := '';
    -- Both have a brace for each semicolon in quotes or a comment. code lacks the comments, and proof the other semicolons.
    code text := '';
    proof text := '';
    statements text[];
BEGIN
    FOR piece IN SELECT * FROM aidb.sql_pieces(statement) LOOP
        IF piece ~ '^\$[0-9]' THEN
            RAISE syntax_error USING
                MESSAGE = format('positional parameter %s is not allowed', piece),
                HINT = 'Declare a parameter and write it as ${name}.';
        ELSIF piece ^@ '${' THEN
            name := substr(piece, 3, length(piece) - 3);
            piece := replacements[array_position(names, name)];
            IF piece IS NULL THEN
                RAISE undefined_parameter USING MESSAGE = format('placeholder ${%s} is not a declared parameter', name);
            END IF;
        END IF;
        bound := bound || piece;
        piece := CASE piece WHEN ';' THEN piece ELSE replace(piece, ';', '{') END;
        code := code || CASE WHEN left(piece, 2) IN ('--', '/*') THEN ' ' ELSE piece END;
        proof := proof || replace(piece, ';', ' ');
    END LOOP;
    PERFORM aidb.check_syntax(bound);

    statements := ARRAY(SELECT part FROM string_to_table(code, ';') AS part WHERE part COLLATE "C" ~ '\S');
    IF cardinality(statements) <> 1 THEN
        RAISE syntax_error USING MESSAGE = format('expected exactly one SQL statement, found %s', cardinality(statements));
    END IF;
    -- Callers go on to PREPARE the text, which would run a second statement. So Postgres confirms the count:
    -- a semicolon that was wrongly taken for quoted text is now a brace, which parses nowhere else.
    PERFORM aidb.check_syntax(proof);
    IF statements[1] COLLATE "C" ~* '^\s*((begin|start|commit|end|rollback|abort|savepoint|release)\M|prepare\s+transaction\s*(e?''|u&|\$))' THEN
        RAISE feature_not_supported USING
            MESSAGE = 'transaction control is not allowed',
            DETAIL = 'Every call is a transaction of its own.';
    END IF;
    RETURN bound;
END
$$;

REVOKE ALL ON FUNCTION aidb.check_syntax, aidb.leading_comment, aidb.sql_pieces FROM PUBLIC;
GRANT EXECUTE ON FUNCTION aidb.check_syntax, aidb.leading_comment, aidb.sql_pieces TO aidb_admins;

-- The types of parameters. They are stored by name, which survives a dump.

CREATE OR REPLACE FUNCTION aidb.resolve_type(written text) RETURNS regtype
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
CREATE OR REPLACE FUNCTION aidb.qualified_type_name(type regtype) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Names that are SQL keywords, such as integer, cannot be shadowed.
    SELECT CASE WHEN rtrim(spelled, '[]') = quote_ident(named.typname) THEN 'pg_catalog.' ELSE '' END || spelled
    FROM format_type(type, -1) AS spelled,
         pg_type AS named
    WHERE named.oid = coalesce((SELECT oid FROM pg_type WHERE typarray = type), type)
$$;

-- Looks through domains and one level of array.
CREATE OR REPLACE FUNCTION aidb.element_type(type regtype, OUT element regtype, OUT is_array boolean)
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
CREATE OR REPLACE FUNCTION aidb.json_kind(element regtype) RETURNS text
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
CREATE OR REPLACE FUNCTION aidb.enum_labels(qualified_name text) RETURNS jsonb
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

CREATE OR REPLACE FUNCTION aidb.tool_params(VARIADIC params jsonb[] DEFAULT '{}') RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT to_jsonb(params)
$$;
COMMENT ON FUNCTION aidb.tool_params IS 'Lists the parameters of a tool, in order';

-- The list is plain JSON that anyone can write, so declare each entry anew.
CREATE OR REPLACE FUNCTION aidb.checked_params(params jsonb) RETURNS jsonb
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
COMMENT ON FUNCTION aidb.bind_statement IS
    'Replaces ${name} placeholders and checks that one valid statement results, without running it';

-- Turns the placeholder of the i-th parameter into ($i::type).
CREATE OR REPLACE FUNCTION aidb.bind_params(statement text, params jsonb) RETURNS text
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

-- The built-in tools of the first release. This list never grows: a user's tool may have had any other name first.
CREATE OR REPLACE FUNCTION aidb.reserved_tool_names() RETURNS text[]
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
        'execute_sql', 'query', 'cancel_query',
        'list_sources', 'list_tables', 'search_tables', 'list_columns', 'describe_table', 'get_schema',
        'explain_query', 'dry_run', 'top_queries', 'database_health',
        'list_semantic_models', 'describe_semantic_model', 'semantic_query',
        'materialize', 'refresh_table', 'drop_materialized']
$$;

-- A later built-in tool is added here, and sets YieldsName in Go.
CREATE OR REPLACE FUNCTION aidb.builtin_tool_names() RETURNS text[]
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb.reserved_tool_names() || ARRAY['suggest_indexes', 'execute_transaction']
$$;

CREATE OR REPLACE FUNCTION aidb.store_tool(tool aidb.tool_definitions, replace boolean) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF tool.name IS NULL OR tool.name !~ '^[A-Za-z0-9_-]{1,64}$' THEN
        RAISE invalid_name USING
            MESSAGE = format('invalid tool name "%s"', tool.name),
            HINT = 'Model providers accept 1 to 64 ASCII letters, digits, underscores and hyphens.';
    END IF;
    IF tool.name = ANY (aidb.reserved_tool_names()) THEN
        RAISE reserved_name USING MESSAGE = format('tool name "%s" belongs to a built-in tool', tool.name);
    ELSIF tool.name = ANY (aidb.builtin_tool_names()) THEN
        RAISE WARNING 'tool "%" hides the built-in tool of that name', tool.name
            USING HINT = 'Give yours another name to offer both.';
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

REVOKE ALL ON aidb.tool_definitions, aidb.tools FROM PUBLIC;
REVOKE ALL ON FUNCTION
    aidb.reserved_tool_names, aidb.builtin_tool_names, aidb.store_tool, aidb.create_sql_tool, aidb.delete_tool
FROM PUBLIC;
GRANT SELECT ON aidb.tool_definitions, aidb.tools TO aidb_users, aidb_admins;
GRANT INSERT, UPDATE, DELETE ON aidb.tool_definitions TO aidb_admins;
GRANT EXECUTE ON FUNCTION
    aidb.reserved_tool_names, aidb.builtin_tool_names, aidb.store_tool, aidb.create_sql_tool, aidb.delete_tool
TO aidb_admins;

-- Tools made from functions.

-- Defaults stay with the function: the endpoint leaves omitted arguments out.
CREATE OR REPLACE FUNCTION aidb.function_params(function regprocedure) RETURNS jsonb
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

CREATE OR REPLACE FUNCTION aidb.param_schema(param jsonb) RETURNS jsonb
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

CREATE OR REPLACE FUNCTION aidb.get_mcp_tools() RETURNS TABLE (name text, description text, input_schema jsonb)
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

-- Finding the tools that a change of the database has broken. Nothing here runs a tool.

-- Null if Postgres can resolve every name in the tool.
CREATE OR REPLACE FUNCTION aidb.tool_problem(tool aidb.tool_definitions, path text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    -- A prepared statement outlives a rollback, so a cancelled check may have left one.
    probe text := quote_ident('aidb_' || gen_random_uuid());
    preparation text;
BEGIN
    IF tool.tool_type = 'function' THEN
        RETURN CASE WHEN aidb.function_params(tool.source::regprocedure) <> tool.params
                    THEN format('the arguments of %s have changed', tool.source) END;
    END IF;
    PERFORM aidb.resolve_type(param ->> 'type') FROM jsonb_array_elements(tool.params) AS param;
    BEGIN
        -- Binding proves that this is one statement, whatever the table holds.
        preparation := aidb.bind_params(format('PREPARE %s AS %s', probe, tool.source), tool.params);
    EXCEPTION WHEN syntax_error THEN
        -- Postgres resolves the names in CALL and the like only by running them.
        PERFORM aidb.bind_params(tool.source, tool.params);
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
    SELECT tool.name, problem FROM aidb.tool_definitions AS tool, aidb.tool_problem(tool, search_path) AS problem
    WHERE problem IS NOT NULL
    ORDER BY tool.name
$$;
COMMENT ON FUNCTION aidb.check_tools IS 'The tools whose tables, columns, types or functions no longer resolve';

REVOKE ALL ON FUNCTION aidb.tool_problem, aidb.check_tools FROM PUBLIC;
GRANT EXECUTE ON FUNCTION aidb.tool_problem, aidb.check_tools TO aidb_admins;

-- Where semantic models and metrics are kept, and who sees which.

CREATE TABLE IF NOT EXISTS aidb.model_definitions (
    name text COLLATE "C" PRIMARY KEY,
    relation regclass NOT NULL,
    spec jsonb NOT NULL,
    outline jsonb NOT NULL,
    members jsonb NOT NULL
);
COMMENT ON COLUMN aidb.model_definitions.spec IS 'What the author gave';
COMMENT ON COLUMN aidb.model_definitions.outline IS 'What it takes to join through the model: key, relationships, safety';
COMMENT ON COLUMN aidb.model_definitions.members IS 'Dimensions, measures and segments, checked and typed';

CREATE TABLE IF NOT EXISTS aidb.metric_definitions (
    name text COLLATE "C" PRIMARY KEY,
    spec jsonb NOT NULL,
    operands text[] COLLATE "C" NOT NULL,
    models text[] COLLATE "C" NOT NULL,
    sql_type text NOT NULL
);
COMMENT ON COLUMN aidb.metric_definitions.operands IS 'The measures and metrics that it names';
COMMENT ON COLUMN aidb.metric_definitions.models IS 'The models that it reads, also through other metrics';
CREATE INDEX IF NOT EXISTS metric_definitions_uses ON aidb.metric_definitions USING gin (operands, models) WITH (fastupdate = off);

-- Every role learns which models are linked, though not how. Otherwise a role
-- that cannot read one table would be led round it, to a different number.
CREATE OR REPLACE VIEW aidb.compiled_models WITH (security_barrier) AS
    SELECT name, relation, state,
           CASE state WHEN 'readable' THEN outline ELSE jsonb_build_object('targets', outline -> 'targets') END AS outline,
           CASE state WHEN 'readable' THEN members END AS members
    FROM aidb.model_definitions, LATERAL (
        SELECT coalesce((
            SELECT CASE WHEN has_schema_privilege(relnamespace, 'USAGE') AND has_any_column_privilege(oid, 'SELECT')
                        THEN 'readable' ELSE 'denied' END
            FROM pg_class WHERE oid = relation), 'dropped') AS state
        OFFSET 0 -- Finds each state once.
    ) AS caller;
COMMENT ON VIEW aidb.compiled_models IS 'Semantic models in the form that the endpoint reads';

CREATE OR REPLACE VIEW aidb.model_links AS
    SELECT name, outline -> 'targets' AS targets, jsonb_path_query_array(outline, '$.relationships[*].kind') AS kinds
    FROM aidb.model_definitions;
COMMENT ON VIEW aidb.model_links IS 'The target and kind of each relationship, by model';

CREATE OR REPLACE VIEW aidb.semantic_models WITH (security_barrier) AS
    SELECT name, spec ->> 'description' AS description, model.relation AS source, spec
    FROM aidb.model_definitions AS model
    JOIN aidb.compiled_models USING (name)
    WHERE state = 'readable' OR state = 'denied' AND pg_has_role('aidb_admins', 'USAGE');
COMMENT ON VIEW aidb.semantic_models IS 'The semantic models whose tables you can read';

CREATE OR REPLACE VIEW aidb.metrics WITH (security_barrier) AS
    SELECT name, spec ->> 'description' AS description, sql_type, spec
    FROM aidb.metric_definitions
    WHERE pg_has_role('aidb_admins', 'USAGE')
       OR 'readable' = ALL (SELECT (SELECT state FROM aidb.compiled_models WHERE name = model) FROM unnest(models) AS model);
COMMENT ON VIEW aidb.metrics IS 'The metrics whose tables you can read';

CREATE OR REPLACE VIEW aidb.model_required_filters WITH (security_barrier) AS
    SELECT relation, array_agg(DISTINCT dimension ORDER BY dimension) AS required_filters
    FROM aidb.compiled_models, jsonb_array_elements_text(outline -> 'required_filters') AS dimension
    GROUP BY relation;
COMMENT ON VIEW aidb.model_required_filters IS 'The dimensions that the models of a table require a filter on';

REVOKE ALL ON aidb.model_definitions, aidb.metric_definitions,
    aidb.compiled_models, aidb.model_links, aidb.semantic_models, aidb.metrics, aidb.model_required_filters FROM PUBLIC;
GRANT SELECT, INSERT, UPDATE, DELETE ON aidb.model_definitions, aidb.metric_definitions TO aidb_admins;
GRANT SELECT ON aidb.compiled_models, aidb.model_links, aidb.semantic_models, aidb.metrics, aidb.model_required_filters TO PUBLIC;

-- Checks of the JSON and the SQL in a model or metric. Nothing here runs that SQL.

-- Every message starts with the path of the fault, as in "measures[2].expr: ".
-- The path of the whole spec is "spec".
CREATE OR REPLACE FUNCTION aidb.spec_fault(path text, message text, hint text DEFAULT NULL) RETURNS void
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
CREATE OR REPLACE FUNCTION aidb.check_object(path text, object jsonb, shape jsonb, required text[]) RETURNS void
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
CREATE OR REPLACE FUNCTION aidb.spec_items(list_path text, list jsonb) RETURNS TABLE (path text, item jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF jsonb_array_length(list) > 2000 THEN
        PERFORM aidb.spec_fault(list_path, 'has more than 2000 items');
    END IF;
    RETURN QUERY SELECT format('%s[%s]', list_path, n - 1), value
                 FROM jsonb_array_elements(list) WITH ORDINALITY AS items (value, n);
END
$$;

CREATE OR REPLACE FUNCTION aidb.spec_texts(list_path text, list jsonb) RETURNS TABLE (path text, item text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM aidb.spec_fault(i.path, 'must be a string')
    FROM aidb.spec_items(list_path, list) AS i WHERE jsonb_typeof(i.item) <> 'string';
    RETURN QUERY SELECT i.path, i.item #>> '{}' FROM aidb.spec_items(list_path, list) AS i;
END
$$;

CREATE OR REPLACE FUNCTION aidb.check_choice(path text, choice text, choices text[]) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb.spec_fault(path, format('"%s" is not a choice here', choice),
        format('The choices are: %s.', coalesce(nullif(array_to_string(choices, ', '), ''), 'none')))
    WHERE choice IS NOT NULL AND choice <> ALL (choices)
$$;

CREATE OR REPLACE FUNCTION aidb.check_count(path text, count numeric, most integer) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb.spec_fault(path, format('must be a whole number from 1 to %s', most))
    WHERE count NOT BETWEEN 1 AND most OR count % 1 <> 0
$$;

-- Null if the text is not a duration.
CREATE OR REPLACE FUNCTION aidb.as_duration(written text) RETURNS interval
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET IntervalStyle = postgres AS $$
BEGIN
    RETURN written::interval;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END
$$;

-- Returns the object without a key that other semantic layers take.
CREATE OR REPLACE FUNCTION aidb.ignoring(path text, object jsonb, key text) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF jsonb_typeof(object) = 'object' AND object ? key THEN
        RAISE NOTICE '%.%: has no effect here', path, key;
        RETURN object - key;
    END IF;
    RETURN object;
END
$$;

CREATE OR REPLACE FUNCTION aidb.check_name(path text, name text, taken text[] DEFAULT '{}') RETURNS void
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

CREATE OR REPLACE FUNCTION aidb.names_in(list jsonb) RETURNS text[]
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT item ->> 'name' FROM jsonb_array_elements(list) AS item)
$$;

-- What a model's table is called in SQL: the model's name, as Postgres reads it without quotes.
CREATE OR REPLACE FUNCTION aidb.model_alias(model text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT quote_ident(lower(model COLLATE "C")::name) COLLATE "default"
$$;

-- Splits SQL into words, quoted texts and single other characters, with a space for
-- each comment. All that stands in braces is one token. The endpoint splits it the same way.
CREATE OR REPLACE FUNCTION aidb.sql_tokens(sql text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $function$
DECLARE
    tokens text[] := '{}';
    token text;
    pending text := '';
    braces integer := 0;
    comments integer := 0;
BEGIN
    WHILE sql <> '' LOOP
        token := substring(sql COLLATE "C" FROM CASE WHEN comments > 0 THEN '^(?:/\*|\*/|.)' ELSE
            $$(?x)^(?: /\* | --[^\n\r]* | [eE]'(?:[^'\\]|\\.|'')*' | '(?:[^']|'')*' | "(?:[^"]|"")*"
                     | \$(?:(?![0-9])(?:\w|[^[:ascii:]])+)?\$ | (?:\w|[^[:ascii:]])(?:\w|[^[:ascii:]]|\$(?!\{))* | . )$$ END);
        IF token LIKE '$%$' THEN
            token := left(sql, 2 * length(token) + length(split_part(sql, token, 2)));
        END IF;
        sql := substr(sql, length(token) + 1);
        IF token = '/*' OR comments > 0 THEN
            comments := comments + (token = '/*')::integer - (token = '*/')::integer;
            -- One that never ends is left for Postgres to refuse.
            token := CASE WHEN comments = 0 THEN ' ' WHEN sql = '' THEN '/*' ELSE '' END;
        ELSIF token LIKE '--%' THEN
            token := ' ';
        END IF;
        braces := greatest(0, braces + (token = '{')::integer - (token = '}')::integer);
        pending := pending || token;
        IF pending <> '' AND (braces = 0 OR sql = '') THEN
            tokens := tokens || pending;
            pending := '';
        END IF;
    END LOOP;
    RETURN tokens;
END
$function$;

-- Puts an author's expression in brackets, as every query does, and
-- turns each ${param:NAME} into $n, by its place in params.
CREATE OR REPLACE FUNCTION aidb.bracketed(path text, expression text, params text[] DEFAULT '{}') RETURNS text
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
CREATE OR REPLACE FUNCTION aidb.analyze_query(path text, query text) RETURNS regtype[]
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

CREATE OR REPLACE FUNCTION aidb.resolves(query text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM aidb.analyze_query('', query);
    RETURN true;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN false;
END
$$;

-- The type of an expression that ends the given query; for a domain, its base type.
-- Postgres gives a parameter the type of what it is combined with, so nothing has to run.
CREATE OR REPLACE FUNCTION aidb.expression_type(path text, query_start text, expression text) RETURNS regtype
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT (aidb.analyze_query(path, format('%s coalesce(%s, $1) IS NULL', query_start, expression)))[1]
$$;

REVOKE ALL ON FUNCTION
    aidb.spec_fault, aidb.check_object, aidb.spec_items, aidb.spec_texts, aidb.check_choice, aidb.check_count,
    aidb.as_duration, aidb.ignoring, aidb.check_name, aidb.names_in, aidb.model_alias, aidb.sql_tokens, aidb.bracketed,
    aidb.analyze_query, aidb.resolves, aidb.expression_type
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION
    aidb.spec_fault, aidb.check_object, aidb.spec_items, aidb.spec_texts, aidb.check_choice, aidb.check_count,
    aidb.as_duration, aidb.ignoring, aidb.check_name, aidb.names_in, aidb.model_alias, aidb.sql_tokens, aidb.bracketed,
    aidb.analyze_query, aidb.resolves, aidb.expression_type
TO aidb_admins;

-- {model.dimension} in an expression: a dimension of a model that to-one relationships lead to.

-- The tokens of an expression, with the name in each that is a reference.
CREATE OR REPLACE FUNCTION aidb.reference_tokens(sql text) RETURNS TABLE (token text, reference text)
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT token, CASE WHEN token LIKE '{%}' AND lag(token, 1, '') OVER () <> '$' THEN btrim(token, E'{} \t\r\n') END
    FROM unnest(CASE WHEN sql LIKE '%{%' THEN aidb.sql_tokens(sql) ELSE ARRAY[sql] END) AS token
$$;

CREATE OR REPLACE FUNCTION aidb.dimension_named(full_name text) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT dimension FROM aidb.model_definitions, jsonb_array_elements(members -> 'dimensions') AS dimension
    WHERE name = split_part(full_name, '.', 1) COLLATE "C" AND name || '.' || (dimension ->> 'name') = full_name
$$;

-- Like aidb.bracketed, with a null of the right type for each reference, so that Postgres can check the rest.
-- Comments around the null let aidb.with_references put the reference back.
CREATE OR REPLACE FUNCTION aidb.checkable(path text, expression text, params text[] DEFAULT '{}') RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF expression LIKE '%{%' THEN
        PERFORM aidb.spec_fault(path, format('there is no dimension "%s"', reference),
            'Write {model.dimension} for a dimension of another model, and define that first.')
        FROM aidb.reference_tokens(expression) WHERE reference IS NOT NULL AND aidb.dimension_named(reference) IS NULL;
        SELECT string_agg(coalesce(
            '/*{' || reference || '}*/(NULL::' || (aidb.dimension_named(reference) ->> 'sql_type') || ')/**/', token), '')
        INTO expression FROM aidb.reference_tokens(expression);
    END IF;
    RETURN aidb.bracketed(path, expression, params);
END
$$;

CREATE OR REPLACE FUNCTION aidb.with_references(compiled jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
    SELECT regexp_replace(compiled::text, '/\*(\{[^{}]*\})\*/\(NULL::[^*]*\)/\*\*/', '\1', 'g')::jsonb
$$;

-- Every reference in a model's spec, which has been checked.
CREATE OR REPLACE FUNCTION aidb.references_in(spec jsonb) RETURNS TABLE (path text, reference text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH measure AS (SELECT * FROM aidb.spec_items('measures', spec -> 'measures')),
    expression (path, sql) AS (
        SELECT path || '.expr', item ->> 'expr' FROM aidb.spec_items('dimensions', spec -> 'dimensions')
        UNION ALL SELECT path || '.expr', item ->> 'expr' FROM measure WHERE jsonb_typeof(item -> 'agg') = 'string'
        UNION ALL SELECT path || '.agg.custom.sql', item #>> '{agg, custom, sql}' FROM measure
        UNION ALL SELECT filter.* FROM measure, aidb.spec_texts(path || '.filters', item -> 'filters') AS filter WHERE measure.item ? 'filters'
        UNION ALL SELECT * FROM aidb.spec_texts('safety.required_predicates', spec #> '{safety, required_predicates}')
    )
    SELECT path, reference FROM expression, aidb.reference_tokens(sql) WHERE sql LIKE '%{%' AND reference IS NOT NULL
$$;

-- Refuses a reference unless one shortest chain of to-one relationships leads to its model.
CREATE OR REPLACE FUNCTION aidb.check_reach(path text, model text, reference text) RETURNS void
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
            PERFORM aidb.spec_fault(path, format('no to-one relationships lead from "%s" to {%s}', model, reference));
        END IF;
    END LOOP;
    IF (reached -> wanted)::numeric > 1 THEN
        PERFORM aidb.spec_fault(path, format('more than one route leads from "%s" to {%s}', model, reference),
            'Give a model on the route that you mean a dimension for it, and name that one.');
    END IF;
END
$$;

-- Checks the references of a model that has been stored.
CREATE OR REPLACE FUNCTION aidb.check_references(spec jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    model text := spec ->> 'name';
    used record;
BEGIN
    FOR used IN SELECT DISTINCT ON (reference) * FROM aidb.references_in(spec) ORDER BY reference, path LOOP
        IF split_part(used.reference, '.', 1) = model THEN
            PERFORM aidb.spec_fault(used.path, format('{%s} is of this model', used.reference), 'Write its expression instead.');
        END IF;
        PERFORM aidb.check_reach(used.path, model, used.reference);
        IF used.reference IN (
            WITH RECURSIVE below (name) AS (
                SELECT reference FROM aidb.reference_tokens(aidb.dimension_named(used.reference) ->> 'sql')
                UNION
                SELECT reference FROM below, aidb.reference_tokens(aidb.dimension_named(name) ->> 'sql'))
            TABLE below
        ) THEN
            PERFORM aidb.spec_fault(used.path, format('{%s} makes a cycle: it leads back to itself', used.reference));
        END IF;
    END LOOP;
END
$$;

REVOKE ALL ON FUNCTION
    aidb.reference_tokens, aidb.dimension_named, aidb.checkable, aidb.with_references, aidb.references_in,
    aidb.check_reach, aidb.check_references
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION
    aidb.reference_tokens, aidb.dimension_named, aidb.checkable, aidb.with_references, aidb.references_in,
    aidb.check_reach, aidb.check_references
TO aidb_admins;

-- Checks the members of a model and gives each the form that the endpoint reads.
-- A scan is the model's table with its alias, ready for FROM.

-- The dimension type for values of an SQL type; null if there is none.
CREATE OR REPLACE FUNCTION aidb.dimension_type(sql_type regtype) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE
        WHEN oid = ANY ('{int2, int4, int8, numeric, float4, float8}'::regtype[]) THEN 'number'
        WHEN oid = ANY ('{date, timestamp, timestamptz}'::regtype[]) THEN 'time'
        WHEN oid = 'boolean'::regtype THEN 'bool'
        WHEN oid <> 'money'::regtype AND typcategory NOT IN ('A', 'P') THEN 'string'
    END
    FROM pg_type WHERE oid = sql_type
$$;

CREATE OR REPLACE FUNCTION aidb.compile_dimension(path text, dimension jsonb, scan text) RETURNS jsonb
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
    expression := aidb.checkable(path || '.expr', dimension ->> 'expr');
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
    ELSIF dimension -> 'grains' <> '[]' THEN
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

CREATE OR REPLACE FUNCTION aidb.compile_custom_measure(path text, measure jsonb, relation regclass, alias text) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    expression text;
    sql_type regtype;
    columns text[] := ARRAY(SELECT quote_ident(attname) FROM pg_attribute
                            WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum);
    read text[];
BEGIN
    PERFORM aidb.check_object(path || '.agg', measure -> 'agg', '{"custom": "object"}', '{custom}');
    PERFORM aidb.check_object(path || '.agg.custom', measure #> '{agg, custom}', '{"sql": "string"}', '{sql}');
    path := path || '.agg.custom.sql';
    expression := aidb.checkable(path, measure #>> '{agg, custom, sql}');
    sql_type := aidb.expression_type(path, format('SELECT FROM %s AS %s HAVING', relation, alias), expression);

    IF aidb.resolves(format('SELECT FROM %s AS %s WHERE %s IS NULL', relation, alias, expression)) THEN
        PERFORM aidb.spec_fault(path, 'does not aggregate the model''s rows');
    END IF;

    -- Queries give the aggregate only the columns that it reads. To find them, add a second
    -- column of each name in turn, and see whether Postgres then finds the name ambiguous.
    read := ARRAY(SELECT DISTINCT name FROM unnest(columns || alias) AS name WHERE NOT aidb.resolves(
        format('SELECT %s FROM (SELECT *, NULL AS %s, NULL AS %2$s FROM %s) AS %s', expression, name, relation, alias)) ORDER BY name);
    IF NOT read <@ columns OR strpos(lower(expression), alias || '.*') > 0 THEN
        PERFORM aidb.spec_fault(path, 'reads a whole row', 'Name the columns.');
    END IF;
    RETURN measure - 'expr' || jsonb_build_object('agg', 'custom', 'sql', expression, 'sql_type', sql_type, 'columns', read);
END
$$;

CREATE OR REPLACE FUNCTION aidb.compile_measure(path text, measure jsonb, relation regclass, alias text) RETURNS jsonb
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
    FOR filter IN SELECT * FROM aidb.spec_texts(path || '.filters', measure -> 'filters') LOOP
        filter.item := aidb.checkable(filter.path, filter.item);
        PERFORM aidb.analyze_query(filter.path, format('SELECT FROM %s WHERE %s', scan, filter.item));
        conditions := conditions || filter.item;
    END LOOP;
    IF jsonb_typeof(measure -> 'agg') = 'object' THEN
        RETURN aidb.compile_custom_measure(path, measure, relation, alias);
    END IF;
    PERFORM aidb.check_choice(path || '.agg', agg, '{sum, count, count_distinct, avg, min, max}');

    IF agg = 'count' AND coalesce(measure ->> 'expr', '*') = '*' THEN
        input := NULL;
    ELSIF measure ? 'expr' THEN
        input := aidb.checkable(path || '.expr', measure ->> 'expr');
        -- Postgres would add up reals in single precision, where 16777216 + 1 is 16777216.
        IF aidb.expression_type(path || '.expr', format('SELECT FROM %s WHERE', scan), input) = 'real'::regtype AND agg = 'sum' THEN
            input := format('(%s::float8)', input);
        END IF;
        -- Where a join repeats rows, queries remove the copies with DISTINCT.
        PERFORM aidb.analyze_query(path || '.expr', format('SELECT DISTINCT %s FROM %s', input, scan));
    ELSE
        PERFORM aidb.spec_fault(path || '.expr', 'is required');
    END IF;

    IF conditions IS NOT NULL THEN
        input := format('CASE WHEN %s THEN %s END', array_to_string(conditions, ' AND '), coalesce(input, '1'));
    END IF;

    RETURN measure - 'expr' || jsonb_build_object('sql', input, 'sql_type', aidb.expression_type(
        path || '.expr', format('SELECT FROM %s HAVING', scan),
        format('%s(%s)', replace(agg, '_distinct', ''), coalesce(input, '*'))));
END
$$;

-- A filter may name another model, which need not exist yet.
CREATE OR REPLACE FUNCTION aidb.compile_segment(path text, segment jsonb, model text, members jsonb) RETURNS jsonb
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
        PERFORM aidb.check_object(filter.path, filter.item,
            '{"member": "string", "op": "string", "values": "array", "or_group": "number", "related": "string"}', '{member, op}');
        PERFORM aidb.check_choice(filter.path || '.related', filter.item ->> 'related', '{some, none}');
        IF filter.item ->> 'or_group' !~ '^-?[0-9]{1,9}$' THEN
            PERFORM aidb.spec_fault(filter.path || '.or_group', 'must be a whole number');
        END IF;
        member := filter.item ->> 'member';
        IF split_part(member, '.', 1) IN (model, member) AND member <> 'metric_time' THEN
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

CREATE OR REPLACE FUNCTION aidb.compile_members(spec jsonb, relation regclass) RETURNS jsonb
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
    RETURN aidb.with_references(members);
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

CREATE OR REPLACE FUNCTION aidb.resolve_source(written text) RETURNS regclass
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

CREATE OR REPLACE FUNCTION aidb.column_names(relation regclass, numbers smallint[]) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = relation AND attnum = ANY (numbers)
                 ORDER BY array_position(numbers, attnum))
$$;

-- The keys of a table say nothing of the rows that it shows from the tables that inherit from it.
CREATE OR REPLACE FUNCTION aidb.has_heirs(relation regclass) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_inherits JOIN pg_class ON oid = inhparent WHERE oid = relation AND relkind <> 'p')
$$;

-- The columns of a table's primary key, if Postgres guarantees that they tell all its rows apart.
CREATE OR REPLACE FUNCTION aidb.guaranteed_key(relation regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb.column_names(relation, conkey) FROM pg_constraint AS key
    WHERE conrelid = relation AND contype = 'p' AND NOT to_jsonb(key) @> '{"conperiod": true}' AND NOT aidb.has_heirs(relation)
$$;

-- Returns the key's columns, quoted for SQL.
CREATE OR REPLACE FUNCTION aidb.compile_primary_key(declared jsonb, relation regclass) RETURNS text[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM aidb.spec_fault(path, format('%s has no column "%s"', relation, item))
    FROM aidb.spec_texts('primary_key', declared)
    WHERE NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND attname::text = item AND attnum > 0);

    RETURN ARRAY(SELECT quote_ident(key) FROM jsonb_array_elements_text(coalesce(declared, to_jsonb(aidb.guaranteed_key(relation)))) AS key);
END
$$;

CREATE OR REPLACE FUNCTION aidb.check_join(path text, condition text, relation regclass, target text, target_relation regclass) RETURNS void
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

CREATE OR REPLACE FUNCTION aidb.compile_relationships(spec jsonb, source regclass) RETURNS jsonb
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
        PERFORM aidb.check_choice(path || '.kind', relationship ->> 'kind', '{many_to_one, one_to_one, one_to_many, many_to_many}');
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
CREATE OR REPLACE FUNCTION aidb.check_joins_to(target text, target_relation regclass) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb.check_join(format('source: %s.on of model "%s"', path, name), item ->> 'on', relation, target, target_relation)
    FROM aidb.model_definitions, aidb.spec_items('relationships', outline -> 'relationships')
    WHERE outline -> 'targets' ? target AND item ->> 'target' = target AND name <> target
      AND EXISTS (SELECT FROM pg_class WHERE oid = relation)
$$;

CREATE OR REPLACE FUNCTION aidb.compile_safety(safety jsonb, scan text, dimensions text[]) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    predicate record;
    params text[];
    max_rows numeric;
    timeout interval;
BEGIN
    PERFORM aidb.check_object('safety', aidb.ignoring('safety', safety, 'max_pages'),
        '{"required_predicates": "array", "require_filters_on": "array", "require_at_least_one_filter": "boolean",
          "max_rows": "number", "timeout": "string"}', '{}');
    FOR predicate IN SELECT * FROM aidb.spec_texts('safety.required_predicates', safety -> 'required_predicates') LOOP
        params := ARRAY(SELECT DISTINCT hit[1]
                        FROM regexp_matches(predicate.item, '[$][{](param:[A-Za-z_][A-Za-z0-9_]*)[}]', 'g') AS hit);
        -- One inside quotes would compare with its own spelling, and never be asked for.
        PERFORM aidb.spec_fault(predicate.path, format('${%s} is inside a string or comment', param), 'Write it without quotes.')
        FROM unnest(params) AS param
        WHERE strpos(aidb.checkable(predicate.path, predicate.item, params), format('${%s}', param)) > 0;
        PERFORM aidb.analyze_query(predicate.path,
            format('SELECT FROM %s WHERE %s', scan, aidb.checkable(predicate.path, predicate.item, params)));
    END LOOP;
    PERFORM aidb.check_choice(path, item, dimensions)
    FROM aidb.spec_texts('safety.require_filters_on', safety -> 'require_filters_on');

    max_rows := safety -> 'max_rows';
    PERFORM aidb.check_count('safety.max_rows', max_rows, 1000000000);
    timeout := aidb.as_duration(safety ->> 'timeout');
    IF safety ? 'timeout' AND (timeout BETWEEN '1ms' AND '1 day') IS NOT TRUE THEN
        PERFORM aidb.spec_fault('safety.timeout', 'must be a duration from 1ms to 24h, such as 10s');
    END IF;

    RETURN jsonb_build_object(
        'predicates', safety -> 'required_predicates', 'required_filters', safety -> 'require_filters_on',
        'needs_filter', safety -> 'require_at_least_one_filter',
        'max_rows', max_rows::integer, 'timeout_ms', (extract(epoch FROM timeout) * 1000)::integer);
END
$$;

-- Brings up to date what rests on a model: the members that name its dimensions, and the metrics.
CREATE OR REPLACE FUNCTION aidb.update_above_model(changed text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    model aidb.model_definitions;
    compiled jsonb;
BEGIN
    PERFORM aidb.update_metrics_above(ARRAY(SELECT name FROM aidb.metric_definitions WHERE models @> ARRAY[changed]));
    FOR model IN SELECT * FROM aidb.model_definitions WHERE outline -> 'references' ? changed ORDER BY name LOOP
        BEGIN
            compiled := aidb.compile_members(model.spec, model.relation);
        EXCEPTION WHEN invalid_parameter_value THEN
            RAISE WARNING 'semantic model "%" no longer works in full: %', model.name, SQLERRM;
            CONTINUE;
        END;
        IF compiled <> model.members THEN
            UPDATE aidb.model_definitions SET members = compiled WHERE name = model.name;
            PERFORM aidb.update_above_model(model.name);
        END IF;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION aidb.create_semantic_model(spec jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    model aidb.model_definitions;
BEGIN
    spec := jsonb_strip_nulls(spec);
    PERFORM aidb.check_object('', spec,
        '{"name": "string", "description": "string", "source": "string", "primary_key": "array", "dimensions": "array",
          "measures": "array", "relationships": "array", "segments": "array", "safety": "object",
          "default_time": "string", "pre_aggregations": "array"}', '{name, source}');
    model.name := spec ->> 'name';
    PERFORM aidb.check_name('name', model.name);
    IF aidb.model_alias(model.name) = 'this' THEN
        PERFORM aidb.spec_fault('name', '"this" is reserved for relationships');
    END IF;
    model.spec := spec;
    model.relation := aidb.resolve_source(spec ->> 'source');
    model.members := aidb.compile_members(spec, model.relation);
    PERFORM aidb.check_choice('default_time', spec ->> 'default_time',
        aidb.names_in(jsonb_path_query_array(model.members, '$.dimensions[*] ? (@.type == "time")')));
    model.outline := jsonb_strip_nulls(
        jsonb_build_object(
            'format', 2,
            'description', spec -> 'description',
            'default_time', spec -> 'default_time',
            'alias', aidb.model_alias(model.name),
            'alias_is_column', EXISTS (SELECT FROM pg_attribute
                                       WHERE attrelid = model.relation AND quote_ident(attname) = aidb.model_alias(model.name)),
            'primary_key', aidb.compile_primary_key(spec -> 'primary_key', model.relation),
            'relationships', aidb.compile_relationships(spec, model.relation),
            'targets', jsonb_path_query_array(spec, '$.relationships[*].target'))
        || aidb.compile_safety(coalesce(spec -> 'safety', '{}'),
               format('%s AS %s', model.relation, aidb.model_alias(model.name)), aidb.names_in(model.members -> 'dimensions'))
        || aidb.compile_rollups(spec -> 'pre_aggregations', model.members)
        || jsonb_build_object('references', (SELECT jsonb_agg(DISTINCT split_part(reference, '.', 1)) FROM aidb.references_in(spec))));

    IF NOT EXISTS (SELECT FROM aidb.model_definitions WHERE name = model.name AND relation = model.relation) THEN
        PERFORM aidb.check_joins_to(model.name, model.relation);
    END IF;
    INSERT INTO aidb.model_definitions SELECT model.*
    ON CONFLICT (name) DO UPDATE
        SET (relation, spec, outline, members) = (model.relation, model.spec, model.outline, model.members);
    PERFORM aidb.check_references(spec);
    PERFORM aidb.update_above_model(model.name);
    RETURN model.name;
END
$$;
COMMENT ON FUNCTION aidb.create_semantic_model IS 'Creates or replaces a semantic model, and returns its name';

CREATE OR REPLACE FUNCTION aidb.delete_semantic_model(name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM aidb.model_definitions AS model WHERE model.name = delete_semantic_model.name COLLATE "C";
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('semantic model "%s" does not exist', name);
    END IF;
    DELETE FROM aidb.rollup_builds WHERE model = delete_semantic_model.name COLLATE "C";
END
$$;
COMMENT ON FUNCTION aidb.delete_semantic_model IS 'Removes a semantic model';

REVOKE ALL ON FUNCTION
    aidb.resolve_source, aidb.column_names, aidb.has_heirs, aidb.guaranteed_key, aidb.compile_primary_key,
    aidb.check_join, aidb.compile_relationships, aidb.check_joins_to, aidb.compile_safety, aidb.update_above_model,
    aidb.create_semantic_model, aidb.delete_semantic_model
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION
    aidb.resolve_source, aidb.column_names, aidb.has_heirs, aidb.guaranteed_key, aidb.compile_primary_key,
    aidb.check_join, aidb.compile_relationships, aidb.check_joins_to, aidb.compile_safety, aidb.update_above_model,
    aidb.create_semantic_model, aidb.delete_semantic_model
TO aidb_admins;

-- Defining metrics: what is made of measures and of other metrics.

-- The given measures and metrics, and all that those are made of.
CREATE OR REPLACE FUNCTION aidb.operands_below(names text[]) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE below (operand) AS (
        SELECT unnest(names) COLLATE "C"
        UNION
        SELECT unnest((SELECT operands FROM aidb.metric_definitions WHERE name = operand)) FROM below
    )
    SELECT ARRAY(TABLE below)
$$;

CREATE OR REPLACE FUNCTION aidb.models_below(names text[]) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT DISTINCT split_part(below, '.', 1) FROM unnest(aidb.operands_below(names)) AS below WHERE below LIKE '%.%')
$$;

-- A filter must fit the table of every measure below the operands.
CREATE OR REPLACE FUNCTION aidb.check_metric_filter(path text, filter text, operands text[]) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    model record;
BEGIN
    FOR model IN SELECT name, relation FROM aidb.model_definitions WHERE name = ANY (aidb.models_below(operands)) ORDER BY name LOOP
        PERFORM aidb.analyze_query(format('%s: in model "%s"', path, model.name),
            format('SELECT FROM %s AS %s WHERE %s', model.relation, aidb.model_alias(model.name), aidb.checkable(path, filter)));
        PERFORM aidb.check_reach(path, model.name, reference) FROM aidb.reference_tokens(filter) WHERE reference IS NOT NULL;
    END LOOP;
END
$$;

-- An operand is a name, or an object with a member and a filter. Returns its name, and a null of its type.
CREATE OR REPLACE FUNCTION aidb.compile_operand(path text, operand jsonb, metric text, OUT member text, OUT sample text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF jsonb_typeof(operand) = 'object' THEN
        PERFORM aidb.check_object(path, operand, '{"member": "string", "filter": "string"}', '{member}');
    END IF;
    member := coalesce(operand ->> 'member', operand #>> '{}');
    IF metric = ANY (aidb.operands_below(ARRAY[member])) THEN
        PERFORM aidb.spec_fault(path, format('"%s" makes a cycle: it leads back to "%s"', member, metric));
    END IF;
    sample := '(NULL::' || coalesce(
        (SELECT sql_type FROM aidb.metric_definitions WHERE name = member),
        (SELECT measure ->> 'sql_type' FROM aidb.model_definitions, jsonb_array_elements(members -> 'measures') AS measure
         WHERE name = split_part(member, '.', 1) AND name || '.' || (measure ->> 'name') = member)) || ')';
    IF sample IS NULL THEN
        PERFORM aidb.spec_fault(path, format('there is no measure or metric "%s"', member),
            'Write model.measure or the name of a metric, and define that first.');
    END IF;
    PERFORM aidb.check_metric_filter(path || '.filter', operand ->> 'filter', ARRAY[member]);
END
$$;

CREATE OR REPLACE FUNCTION aidb.compile_derived(written text, metric text, OUT operands text[], OUT sql_type text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    path constant text := 'kind.derived.expr';
    tokens text[] := aidb.sql_tokens(written);
    parts text[];
    operand record;
    expression text;
BEGIN
    FOR i IN 1 .. cardinality(tokens) LOOP
        IF tokens[i] LIKE '{%}' THEN
            parts := regexp_match(tokens[i], '^\{([^|]*)(?:\|(.*))?\}$');
            operand := aidb.compile_operand(path,
                jsonb_strip_nulls(jsonb_build_object('member', btrim(parts[1], E' \t\r\n'), 'filter', parts[2])), metric);
            operands := operands || operand.member;
            tokens[i] := operand.sample;
        ELSIF tokens[i] = '/' AND tokens[i - 1] <> '|' AND array_to_string(tokens[i + 1:], '') !~ '^\s*[)]' THEN
            tokens[i] := ' * 1::numeric /';
        END IF;
    END LOOP;
    IF operands IS NULL THEN
        PERFORM aidb.spec_fault(path, 'names no measure', 'Write each in braces, as in {orders.revenue}.');
    END IF;
    expression := aidb.bracketed(path, array_to_string(tokens, ''));
    PERFORM aidb.analyze_query(path, 'SELECT ' || expression);
    sql_type := aidb.expression_type(path, 'SELECT WHERE', expression);
END
$$;

CREATE OR REPLACE FUNCTION aidb.check_window(path text, frame jsonb, grains text[]) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF frame = '"running_total"' THEN
        RETURN;
    ELSIF jsonb_typeof(frame) <> 'object' OR (frame ? 'grain_to_date') = (frame ? 'trailing') THEN
        PERFORM aidb.spec_fault(path, 'must be "running_total", {"grain_to_date": {"grain": ...}} or {"trailing": {"periods": ...}}');
    END IF;
    PERFORM aidb.check_object(path, frame, '{"grain_to_date": "object", "trailing": "object"}', '{}');
    IF frame ? 'trailing' THEN
        PERFORM aidb.check_object(path || '.trailing', frame -> 'trailing', '{"periods": "number"}', '{periods}');
        PERFORM aidb.check_count(path || '.trailing.periods', (frame #> '{trailing, periods}')::numeric, 10000);
    ELSE
        PERFORM aidb.check_object(path || '.grain_to_date', frame -> 'grain_to_date', '{"grain": "string"}', '{grain}');
        PERFORM aidb.check_choice(path || '.grain_to_date.grain', frame #>> '{grain_to_date, grain}', grains);
    END IF;
END
$$;

-- Checks the settings of a kind other than derived. Returns a pattern for format() that has the type of its result.
CREATE OR REPLACE FUNCTION aidb.check_metric_kind(kind text, settings jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    path text := 'kind.' || kind;
    measure constant jsonb := '{"measure": "string or object"}';
    grains constant text[] := '{hour, day, week, month, quarter, year}';
BEGIN
    CASE kind
    WHEN 'ratio' THEN
        PERFORM aidb.check_object(path, settings,
            '{"numerator": "string or object", "denominator": "string or object"}', '{numerator, denominator}');
    WHEN 'share' THEN
        PERFORM aidb.check_object(path, settings, measure || '{"over": "array", "agg": "string"}', '{measure}');
        PERFORM aidb.check_choice(path || '.agg', settings ->> 'agg', '{sum}');
        PERFORM aidb.spec_fault(over.path, format('there is no dimension "%s"', item), 'Write model.dimension, and define that first.')
        FROM aidb.spec_texts(path || '.over', settings -> 'over') AS over, regexp_match(item, '^(metric_time|(?!metric_time[.])[^.]+[.][^.]+)(?:[.](.*))?$') AS parts,
             coalesce(aidb.dimension_named(parts[1]), CASE parts[1] WHEN 'metric_time' THEN jsonb_build_object('grains', grains) END) AS dimension
        WHERE (dimension IS NOT NULL AND (parts[2] IS NULL OR dimension -> 'grains' ? parts[2])) IS NOT TRUE;
    WHEN 'cumulative' THEN
        PERFORM aidb.check_object(path, settings, measure || '{"window": "string or object", "agg": "string"}', '{measure}');
        PERFORM aidb.check_window(path || '.window', settings -> 'window', grains);
        PERFORM aidb.check_choice(path || '.agg', settings ->> 'agg', '{sum, avg, min, max}');
        RETURN coalesce(nullif(settings ->> 'agg', 'sum'), '') || '(%s)';
    WHEN 'offset' THEN
        PERFORM aidb.check_object(path, settings, measure || '{"periods": "number", "grain": "string", "output": "string"}', '{measure}');
        PERFORM aidb.check_count(path || '.periods', (settings -> 'periods')::numeric, 10000);
        PERFORM aidb.check_choice(path || '.grain', settings ->> 'grain', grains);
        PERFORM aidb.check_choice(path || '.output', settings ->> 'output', '{value, delta, growth}');
        RETURN CASE settings ->> 'output' WHEN 'growth' THEN '((%1$s - %1$s)::numeric / %1$s::numeric)'
                                          WHEN 'delta' THEN '(%1$s - %1$s)' ELSE '%s' END;
    END CASE;
    RETURN '%s::numeric';
END
$$;

CREATE OR REPLACE FUNCTION aidb.compile_metric(spec jsonb) RETURNS aidb.metric_definitions
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    metric aidb.metric_definitions;
    kind text;
    pattern text;
    key text;
    path text;
    operand record;
BEGIN
    PERFORM aidb.check_object('', spec,
        '{"name": "string", "description": "string", "format": "string", "filter": "string", "kind": "object"}', '{name, kind}');
    PERFORM aidb.check_name('name', spec ->> 'name');
    PERFORM aidb.check_object('kind', spec -> 'kind',
        '{"ratio": "object", "derived": "object", "cumulative": "object", "offset": "object", "share": "object"}', '{}');
    SELECT min(given) INTO kind FROM jsonb_object_keys(spec -> 'kind') AS given HAVING count(*) = 1;
    IF kind IS NULL THEN
        PERFORM aidb.spec_fault('kind', 'needs exactly one of ratio, derived, cumulative, offset and share');
    END IF;
    metric := (spec ->> 'name', spec, '{}'::text[], '{}'::text[], NULL::text);

    IF kind = 'derived' THEN
        PERFORM aidb.check_object('kind.derived', spec #> '{kind, derived}', '{"expr": "string"}', '{expr}');
        SELECT * INTO metric.operands, metric.sql_type FROM aidb.compile_derived(spec #>> '{kind, derived, expr}', metric.name);
    ELSE
        pattern := aidb.check_metric_kind(kind, spec -> 'kind' -> kind);
        FOREACH key IN ARRAY CASE kind WHEN 'ratio' THEN '{numerator, denominator}' ELSE '{measure}'::text[] END LOOP
            path := concat_ws('.', 'kind', kind, key);
            operand := aidb.compile_operand(path, spec -> 'kind' -> kind -> key, metric.name);
            metric.operands := metric.operands || operand.member;
            metric.sql_type := aidb.expression_type(path, 'SELECT HAVING', format(pattern, operand.sample));
        END LOOP;
    END IF;
    PERFORM aidb.check_metric_filter('filter', spec ->> 'filter', metric.operands);
    RETURN metric;
END
$$;

-- Compiles these metrics again, and all that are made of them. A plan made while the table was small must not scan it.
CREATE OR REPLACE FUNCTION aidb.update_metrics_above(names text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
DECLARE
    metric text;
BEGIN
    FOR metric IN
        WITH RECURSIVE above (name, height) AS (
            SELECT unnest(names) COLLATE "C", 0
            UNION
            SELECT user_of.name, height + 1 FROM above JOIN aidb.metric_definitions AS user_of ON operands @> ARRAY[above.name]
        )
        SELECT name FROM above GROUP BY name ORDER BY max(height), name
    LOOP
        UPDATE aidb.metric_definitions SET models = aidb.models_below(operands) WHERE name = metric;
        BEGIN
            UPDATE aidb.metric_definitions SET sql_type = (aidb.compile_metric(spec)).sql_type WHERE name = metric;
        EXCEPTION WHEN invalid_parameter_value THEN
            RAISE WARNING 'metric "%" no longer works: %', metric, SQLERRM;
        END;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION aidb.create_metric(spec jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    metric aidb.metric_definitions := aidb.compile_metric(jsonb_strip_nulls(spec));
BEGIN
    INSERT INTO aidb.metric_definitions SELECT metric.*
    ON CONFLICT (name) DO UPDATE SET (spec, operands, sql_type) = (metric.spec, metric.operands, metric.sql_type);
    PERFORM aidb.update_metrics_above(ARRAY[metric.name]);
    RETURN metric.name;
END
$$;
COMMENT ON FUNCTION aidb.create_metric IS 'Creates or replaces a metric, and returns its name';

CREATE OR REPLACE FUNCTION aidb.delete_metric(name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM aidb.metric_definitions AS metric WHERE metric.name = delete_metric.name COLLATE "C";
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('metric "%s" does not exist', name);
    END IF;
END
$$;
COMMENT ON FUNCTION aidb.delete_metric IS 'Removes a metric';

REVOKE ALL ON FUNCTION
    aidb.operands_below, aidb.models_below, aidb.check_metric_filter, aidb.compile_operand, aidb.compile_derived,
    aidb.check_window, aidb.check_metric_kind, aidb.compile_metric, aidb.update_metrics_above, aidb.create_metric,
    aidb.delete_metric
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION
    aidb.operands_below, aidb.models_below, aidb.check_metric_filter, aidb.compile_operand, aidb.compile_derived,
    aidb.check_window, aidb.check_metric_kind, aidb.compile_metric, aidb.update_metrics_above, aidb.create_metric,
    aidb.delete_metric
TO aidb_admins;

-- Drafting a model from a table's columns, keys and comments.

CREATE OR REPLACE FUNCTION aidb.draft_name(words text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT regexp_replace(regexp_replace(lower(words COLLATE "C"), '((?![a-z0-9_])[[:ascii:]])+', '_', 'g'), '^(?=[0-9]|this$)', '_')
$$;

-- A table keeps the name of its model. A new name has the schema in it if another table could claim it too.
CREATE OR REPLACE FUNCTION aidb.draft_model_name(source regclass) RETURNS text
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

-- The foreign keys of a table and of its partitions, by which a row matches at most one row.
CREATE OR REPLACE FUNCTION aidb.draft_keys(relation regclass)
RETURNS TABLE (own text[], target regclass, others text[], equalities oid[], rank smallint[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb.column_names(conrelid, conkey), confrelid, aidb.column_names(confrelid, confkey), conpfeqop,
           (conrelid <> relation)::integer::smallint || conkey
    FROM pg_constraint AS key
    WHERE conrelid = ANY (relation || ARRAY(SELECT relid FROM pg_partition_tree(relation))) AND contype = 'f'
      AND NOT to_jsonb(key) @> '{"conperiod": true}' AND NOT aidb.has_heirs(confrelid)
      -- A key to a partitioned table is repeated for each partition.
      AND NOT EXISTS (SELECT FROM pg_constraint AS parent WHERE parent.oid = key.conparentid AND parent.confrelid <> key.confrelid)
$$;

-- A second key to one table would make every join to it ambiguous, so only the first is drafted.
CREATE OR REPLACE FUNCTION aidb.draft_relationships(relation regclass) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_agg(jsonb_build_object('name', model, 'kind', 'many_to_one', 'target', model, 'on', (
        SELECT string_agg(format('this.%I %s %s.%I', own_column,
            CASE oprnamespace WHEN 'pg_catalog'::regnamespace THEN oprname::text
                 ELSE format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) END,
            aidb.model_alias(model), other), ' AND ' ORDER BY n)
        FROM unnest(own, others, equalities) WITH ORDINALITY AS pair (own_column, other, equality, n)
        JOIN pg_operator ON pg_operator.oid = equality)) ORDER BY rank)
    FROM (
        SELECT DISTINCT ON (model) * FROM aidb.draft_keys(relation), aidb.draft_model_name(target) AS model
        WHERE model <> aidb.draft_model_name(relation)
        ORDER BY model, rank
    ) AS keys
$$;

-- Every column that can be grouped is a dimension. Numbers outside keys are summed too.
CREATE OR REPLACE FUNCTION aidb.draft_members(relation regclass) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    attribute record;
    member jsonb;
    dimensions jsonb := '[]';
    measures jsonb := '[{"name": "count", "agg": "count"}]';
    type text;
    prefix text;
    name text;
    key_columns text[] := ARRAY(
        SELECT unnest(aidb.column_names(conrelid, conkey)) FROM pg_constraint
        WHERE conrelid = ANY (relation || ARRAY(SELECT relid FROM pg_partition_tree(relation))) AND contype IN ('p', 'f'));
BEGIN
    FOR attribute IN
        SELECT attname, attnum, quote_ident(attname) || CASE WHEN atttypid = 'money'::regtype THEN '::numeric' ELSE '' END AS expr,
               attname ~* '(^|_)id$' OR attname = ANY (key_columns) AS is_key
        FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum
    LOOP
        BEGIN
            type := aidb.compile_dimension('', jsonb_build_object('name', '', 'expr', attribute.expr), relation::text) ->> 'type';
        EXCEPTION WHEN invalid_parameter_value THEN
            CONTINUE;
        END;
        FOREACH prefix IN ARRAY CASE WHEN type = 'number' AND NOT attribute.is_key THEN '{"", sum_}' ELSE '{""}'::text[] END LOOP
            name := prefix || aidb.draft_name(attribute.attname);
            WHILE name = ANY (aidb.names_in(dimensions || measures)) LOOP
                name := name || '_' || attribute.attnum;
            END LOOP;
            member := jsonb_build_object('name', name, 'expr', attribute.expr, 'description', col_description(relation, attribute.attnum));
            IF prefix = 'sum_' THEN
                measures := measures || (member || '{"agg": "sum"}');
            ELSE
                dimensions := dimensions || (member || jsonb_build_object('type', type));
            END IF;
        END LOOP;
    END LOOP;
    RETURN jsonb_build_object('dimensions', dimensions, 'measures', measures);
END
$$;

CREATE OR REPLACE FUNCTION aidb.draft_semantic_model(relation regclass) RETURNS jsonb
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_strip_nulls(aidb.draft_members(relation) || jsonb_build_object(
        'name', aidb.draft_model_name(relation),
        'description', obj_description(relation, 'pg_class'),
        'source', aidb.resolve_source(relation::text),
        'primary_key', aidb.guaranteed_key(relation),
        'relationships', aidb.draft_relationships(relation)))
$$;
COMMENT ON FUNCTION aidb.draft_semantic_model IS 'A spec for aidb.create_semantic_model, to start from';

REVOKE ALL ON FUNCTION
    aidb.draft_name, aidb.draft_model_name, aidb.draft_keys, aidb.draft_relationships, aidb.draft_members,
    aidb.draft_semantic_model
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION
    aidb.draft_name, aidb.draft_model_name, aidb.draft_keys, aidb.draft_relationships, aidb.draft_members,
    aidb.draft_semantic_model
TO aidb_admins;

-- Testing what the models claim against the tables as they are now. Unlike a definition, this reads the rows.

-- Why a query finds a fault: the given problem if it returns a row, or else its error. Null if it finds none.
CREATE OR REPLACE FUNCTION aidb.problem_found(path text, query text, problem text) RETURNS text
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

CREATE OR REPLACE FUNCTION aidb.relationship_problems(model aidb.model_definitions) RETURNS SETOF text
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN target.name IS NULL THEN format('%s.target: there is no model "%s"', path, item ->> 'target') ELSE aidb.problem_found(path, format(
        'SELECT FROM (SELECT *, row_number() OVER () AS "row number" FROM %s) AS this
         JOIN (SELECT *, row_number() OVER () AS "row number" FROM %s) AS %s ON %s GROUP BY %s."row number" HAVING count(*) > 1',
        model.relation, target.relation, aidb.model_alias(target.name), item ->> 'on', side.alias),
        format('"%s" is %s, but a row of "%s" matches several of "%s"', item ->> 'name', item ->> 'kind', side.one, side.several)) END
    FROM aidb.spec_items('relationships', model.outline -> 'relationships')
    LEFT JOIN aidb.model_definitions AS target ON target.name = item ->> 'target',
    LATERAL (VALUES ('one_to_many', 'this', model.name, target.name),
                    ('many_to_one', aidb.model_alias(target.name), target.name, model.name)) AS side (may_repeat, alias, one, several)
    WHERE item ->> 'kind' NOT IN (side.may_repeat, 'many_to_many')
$$;

-- Compiles each member by itself, so that one fault hides no other.
CREATE OR REPLACE FUNCTION aidb.member_problems(model aidb.model_definitions) RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
    alias text := aidb.model_alias(model.name);
    scan text := format('%s AS %s', model.relation, alias);
    member record;
    sql_type text;
BEGIN
    FOR member IN
        SELECT list, path, item, model.members -> list -> (n::integer - 1) ->> 'sql_type' AS was
        FROM unnest('{dimensions, measures}'::text[]) AS list,
             aidb.spec_items(list, model.spec -> list) WITH ORDINALITY AS items (path, item, n)
    LOOP
        BEGIN
            sql_type := CASE member.list WHEN 'dimensions' THEN aidb.compile_dimension(member.path, member.item, scan)
                             ELSE aidb.compile_measure(member.path, member.item, model.relation, alias) END ->> 'sql_type';
            IF sql_type <> member.was THEN
                PERFORM aidb.spec_fault(member.path, format('was %s when it was defined, and is now %s', member.was, sql_type));
            END IF;
        EXCEPTION WHEN invalid_parameter_value THEN
            RETURN NEXT format('%s (in "%s")', SQLERRM, member.item ->> 'name');
        END;
    END LOOP;
    BEGIN
        PERFORM aidb.compile_safety(coalesce(model.spec -> 'safety', '{}'), scan, aidb.names_in(model.members -> 'dimensions'));
        PERFORM aidb.check_references(model.spec);
    EXCEPTION WHEN invalid_parameter_value THEN
        RETURN NEXT SQLERRM;
    END;
END
$$;

CREATE OR REPLACE FUNCTION aidb.check_semantic_models() RETURNS TABLE (model text, problem text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    checked aidb.model_definitions;
    metric aidb.metric_definitions;
BEGIN
    FOR checked IN SELECT * FROM aidb.model_definitions ORDER BY name LOOP
        IF NOT EXISTS (SELECT FROM pg_class WHERE oid = checked.relation) THEN
            RETURN QUERY VALUES (checked.name COLLATE "default", 'source: the table was dropped');
            CONTINUE;
        END IF;
        RETURN QUERY SELECT checked.name COLLATE "default", finding FROM (
            SELECT aidb.problem_found('primary_key', format('SELECT FROM %s GROUP BY %s HAVING count(*) > 1', checked.relation, key),
                                      format('(%s) repeats', key))
            FROM (SELECT string_agg(name, ', ') FROM jsonb_array_elements_text(checked.outline -> 'primary_key') AS name) AS columns (key)
            WHERE key IS NOT NULL
            UNION ALL SELECT DISTINCT * FROM aidb.relationship_problems(checked)
            UNION ALL SELECT * FROM aidb.member_problems(checked)
        ) AS findings (finding) WHERE finding IS NOT NULL;
    END LOOP;
    FOR metric IN SELECT * FROM aidb.metric_definitions ORDER BY name LOOP
        BEGIN
            PERFORM aidb.compile_metric(metric.spec);
        EXCEPTION WHEN invalid_parameter_value THEN
            RETURN QUERY VALUES (metric.models[1] COLLATE "default", format('metric "%s": %s', metric.name, SQLERRM) COLLATE "default");
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION aidb.check_semantic_models IS 'Keys that repeat, to-one relationships that match several rows, and members that no longer resolve';

REVOKE ALL ON FUNCTION
    aidb.problem_found, aidb.relationship_problems, aidb.member_problems, aidb.check_semantic_models
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION
    aidb.problem_found, aidb.relationship_problems, aidb.member_problems, aidb.check_semantic_models
TO aidb_admins;

-- Where rollups are kept, and who may read which.
--
-- All of them share one table, with their values as text. So a build makes no object that would be dumped or would
-- stand in the way of ALTER TABLE, and replaces the one before as any transaction does, without blocking a reader.

-- No role may change a build once it is stored, as it says who may read its rows.
CREATE TABLE IF NOT EXISTS aidb.rollup_builds (
    id uuid PRIMARY KEY,
    model text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    revision text NOT NULL,
    relation oid NOT NULL,
    columns jsonb NOT NULL,
    cells jsonb,
    as_of timestamptz,
    rows bigint,
    bytes bigint,
    failure text,
    UNIQUE (model, name)
);
COMMENT ON COLUMN aidb.rollup_builds.revision IS 'The definition of the model that it was built from';
COMMENT ON COLUMN aidb.rollup_builds.columns IS 'The number, name, type and collation of each column that it has read';
COMMENT ON COLUMN aidb.rollup_builds.cells IS 'How the endpoint reads each value from a row';

CREATE TABLE IF NOT EXISTS aidb.rollup_storage (
    build uuid NOT NULL REFERENCES aidb.rollup_builds ON DELETE CASCADE,
    cells text[] NOT NULL
);
CREATE INDEX IF NOT EXISTS rollup_storage_build ON aidb.rollup_storage (build);

CREATE OR REPLACE VIEW aidb.rollup_definitions AS
    SELECT model.name AS model, rollup ->> 'name' COLLATE "C" AS name, relation, outline ->> 'revision' AS revision, rollup,
           CASE WHEN relkind IS NULL THEN 'the table was dropped'
                WHEN relrowsecurity THEN 'the table has row security'
                WHEN EXISTS (SELECT FROM pg_seclabel WHERE objoid = relation AND classoid = 'pg_class'::regclass)
                    THEN 'the table has a security label, by which an extension may mask its values'
                WHEN outline -> 'predicates' <> '[]' THEN 'the model has required predicates'
                WHEN relkind NOT IN ('r', 'p', 'm') THEN 'a view or foreign table can show each role other rows' END AS obstacle
    FROM aidb.model_definitions AS model
    CROSS JOIN jsonb_array_elements(outline -> 'rollups') AS rollup
    LEFT JOIN pg_class ON pg_class.oid = relation;
COMMENT ON VIEW aidb.rollup_definitions IS 'The pre_aggregations of all models, and what rules each out';

-- Grants and row security count as they are now, not as they were at the build. The obstacle is as old as the
-- caller's snapshot and a grant is not, so row security is asked for again in the way that grants are.
CREATE OR REPLACE VIEW aidb.readable_builds WITH (security_barrier) AS
    SELECT id, model, name, cells, as_of, rows, bytes, rollup ->> 'time_zone' AS time_zone,
           extract(epoch FROM now() - as_of) > (rollup -> 'refresh')::numeric IS TRUE AS is_due
    FROM aidb.rollup_builds JOIN aidb.rollup_definitions AS defined USING (model, name, revision)
    WHERE obstacle IS NULL AND failure IS NULL AND defined.relation = rollup_builds.relation
      AND has_any_column_privilege(defined.relation, 'SELECT') AND NOT row_security_active(defined.relation)
      AND (SELECT has_schema_privilege(relnamespace, 'USAGE') FROM pg_class WHERE oid = defined.relation)
      AND columns <@ (
          SELECT jsonb_object_agg(attnum, concat_ws(' ', attname, atttypid, atttypmod, attcollation)) FROM pg_attribute
          WHERE attrelid = defined.relation AND has_column_privilege(attrelid, attnum, 'SELECT'));
COMMENT ON VIEW aidb.readable_builds IS 'The rollups that hold only what you can read in their tables';

-- A barrier lets a caller's comparison of a cell through to the scan, where EXPLAIN ANALYZE would count the hidden rows
-- that pass it. OFFSET keeps it out.
CREATE OR REPLACE VIEW aidb.rollup_rows WITH (security_barrier) AS
    SELECT readable.id AS build, stored.cells
    FROM aidb.readable_builds AS readable, LATERAL (SELECT cells FROM aidb.rollup_storage WHERE build = readable.id OFFSET 0) AS stored;
COMMENT ON VIEW aidb.rollup_rows IS 'The rows of the rollups that you can read';

CREATE OR REPLACE VIEW aidb.rollup_intake AS SELECT build, cells FROM aidb.rollup_storage WHERE false;
COMMENT ON VIEW aidb.rollup_intake IS 'Takes the rows of a build, and shows none';

CREATE OR REPLACE VIEW aidb.rollups WITH (security_barrier) AS
    SELECT model, name, readable.rows, readable.bytes AS size, readable.as_of, now() - readable.as_of AS age,
           coalesce(obstacle, CASE
               WHEN build.id IS NULL THEN 'it has not been built'
               WHEN build.revision <> defined.revision OR build.relation <> defined.relation THEN 'it is older than the model''s definition'
               WHEN failure IS NOT NULL THEN failure
               WHEN readable.id IS NULL THEN 'you cannot read one of its columns, or one has changed'
               WHEN is_due THEN 'it is older than its refresh' END) AS problem
    FROM aidb.rollup_definitions AS defined
    LEFT JOIN aidb.rollup_builds AS build USING (model, name)
    LEFT JOIN aidb.readable_builds AS readable USING (model, name)
    WHERE pg_has_role('aidb_admins', 'USAGE') OR (SELECT state FROM aidb.compiled_models WHERE name = model) = 'readable';
COMMENT ON VIEW aidb.rollups IS 'Each rollup''s rows, size in bytes and age, or why you cannot use it';

-- Default privileges may have let somebody at the tables.
DO $$
DECLARE
    revocation text;
BEGIN
    FOR revocation IN
        SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', oid::regclass, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_class, aclexplode(relacl)
        WHERE oid IN ('aidb.rollup_builds'::regclass, 'aidb.rollup_storage'::regclass) AND grantee <> relowner
    LOOP
        EXECUTE revocation;
    END LOOP;
END
$$;
REVOKE ALL ON aidb.rollup_definitions, aidb.readable_builds, aidb.rollup_rows, aidb.rollup_intake, aidb.rollups FROM PUBLIC;
GRANT SELECT (model, name), INSERT, DELETE ON aidb.rollup_builds TO aidb_admins;
GRANT SELECT ON aidb.rollup_definitions TO aidb_admins;
GRANT INSERT ON aidb.rollup_intake TO aidb_admins;
GRANT SELECT ON aidb.readable_builds, aidb.rollup_rows, aidb.rollups TO PUBLIC;

-- Defining and building rollups.

-- Returns the keys that a model's pre_aggregations add to its outline.
CREATE OR REPLACE FUNCTION aidb.compile_rollups(list jsonb, members jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    path text;
    rollup jsonb;
    entry record;
    taken text[];
    zone text;
    refresh interval;
    compiled jsonb := '[]';
BEGIN
    FOR path, rollup IN SELECT * FROM aidb.spec_items('pre_aggregations', list) LOOP
        rollup := aidb.ignoring(path, rollup, 'partition_by');
        PERFORM aidb.check_object(path, rollup,
            '{"name": "string", "dimensions": "array", "measures": "array", "refresh": "string", "time_zone": "string"}', '{name, measures}');
        PERFORM aidb.check_name(path || '.name', rollup ->> 'name', aidb.names_in(compiled));
        taken := '{}';
        FOR entry IN SELECT * FROM aidb.spec_texts(path || '.dimensions', rollup -> 'dimensions') LOOP
            PERFORM aidb.check_choice(entry.path, entry.item, ARRAY(
                SELECT concat_ws('.', own ->> 'name', grain) FROM jsonb_array_elements(members -> 'dimensions') AS own,
                       jsonb_array_elements_text('[null]' || coalesce(own -> 'grains', '[]')) AS grain));
            IF split_part(entry.item, '.', 1) = ANY (taken) THEN
                PERFORM aidb.spec_fault(entry.path, format('"%s" is there already', split_part(entry.item, '.', 1)), 'Keep only a grain that makes up the others.');
            END IF;
            taken := taken || split_part(entry.item, '.', 1);
        END LOOP;
        FOR entry IN SELECT * FROM aidb.spec_texts(path || '.measures', rollup -> 'measures') LOOP
            PERFORM aidb.check_choice(entry.path, entry.item, aidb.names_in(members -> 'measures'));
            IF NOT EXISTS (SELECT FROM aidb.stored_measures(members, jsonb_build_array(entry.item))) THEN
                RAISE NOTICE '%: "%" cannot be rolled up, so requests for it read the table', entry.path, entry.item;
            END IF;
        END LOOP;

        refresh := aidb.as_duration(rollup ->> 'refresh');
        IF rollup ? 'refresh' AND refresh >= '1s' IS NOT TRUE THEN
            PERFORM aidb.spec_fault(path || '.refresh', 'must be a duration of at least 1s, such as 1h');
        END IF;
        zone := coalesce(rollup ->> 'time_zone', 'UTC');
        IF zone <> 'UTC' AND NOT EXISTS (SELECT FROM pg_timezone_names WHERE lower(name) = lower(zone) AND name LIKE '%/%') THEN
            PERFORM aidb.spec_fault(path || '.time_zone', 'must be UTC or a region such as Europe/Berlin');
        END IF;
        compiled := compiled || (rollup || jsonb_build_object('refresh', extract(epoch FROM refresh), 'time_zone', zone));
    END LOOP;
    RETURN CASE compiled WHEN '[]' THEN '{}' ELSE
        jsonb_build_object('rollups', compiled, 'has_rollups', true, 'revision', gen_random_uuid()) END;
END
$$;

-- The aggregates that stand for these measures, for those whose results can be put together again.
-- The text of money and of arrays depends on the reader's settings.
CREATE OR REPLACE FUNCTION aidb.stored_measures(members jsonb, names jsonb) RETURNS TABLE (key text, input text, pattern text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT name || '.' || part, coalesce(sql, '1'),
           part || CASE WHEN (agg, part, sql_type) = ('avg', 'sum', 'double precision') THEN '(%s::float8)' ELSE '(%s)' END
    FROM jsonb_to_recordset(members -> 'measures') AS measure (name text, agg text, sql text, sql_type text),
         unnest(CASE agg WHEN 'avg' THEN '{sum, count}' ELSE ARRAY[agg] END) AS part
    WHERE names ? name AND part IN ('sum', 'count', 'min', 'max') AND aidb.dimension_type(sql_type::regtype) IS NOT NULL
      AND NOT EXISTS (SELECT FROM aidb.reference_tokens(sql) WHERE reference IS NOT NULL)
$$;

-- What a rollup stores, in the order of its cells: an expression of the table, and a pattern for format() that cuts or aggregates it.
CREATE OR REPLACE FUNCTION aidb.rollup_layout(members jsonb, rollup jsonb)
RETURNS TABLE (n bigint, key text, input text, pattern text, grain text, is_dimension boolean)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT row_number() OVER (), * FROM (
        SELECT name, sql,
               CASE WHEN grain IS NULL THEN '%s' WHEN grain = 'hour' THEN 'date_trunc(''hour'', %s)'
                    ELSE format('date_trunc(%L, %%s::timestamp)::date', grain) END, grain, true
        FROM jsonb_array_elements_text(rollup -> 'dimensions') AS entry
        JOIN jsonb_to_recordset(members -> 'dimensions') AS dimension (name text, sql text, sql_type text) ON name = split_part(entry, '.', 1),
        nullif(nullif(split_part(entry, '.', 2), ''), CASE sql_type WHEN 'date' THEN 'day' END) AS grain
        UNION ALL
        SELECT *, NULL, false FROM aidb.stored_measures(members, rollup -> 'measures')
    ) AS cells
$$;

-- Why a view of one table could give two roles different values, from its parse tree. Null if it cannot.
-- A function in SQL or PL/pgSQL is not trusted, whatever volatility it claims.
CREATE OR REPLACE FUNCTION aidb.caller_dependence(expressions regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
    SELECT reason FROM pg_rewrite, LATERAL (
        SELECT CASE node[1] WHEN 'SUBLINK' THEN 'a subquery' WHEN 'SQLVALUEFUNCTION' THEN 'the current role or time' ELSE lower(node[1]) END
        FROM regexp_matches(ev_action::text, '(?<!\\)\{([A-Z]+)', 'g') AS node
        WHERE node[1] <> ALL ('{QUERY, RTE, RANGETBLENTRY, RTEPERMISSIONINFO, ALIAS, FROMEXPR, RANGETBLREF, TARGETENTRY, VAR, CONST,
            FUNCEXPR, NAMEDARGEXPR, OPEXPR, DISTINCTEXPR, NULLIFEXPR, SCALARARRAYOPEXPR, BOOLEXPR, NULLTEST, BOOLEANTEST, CASEEXPR,
            CASEWHEN, CASETESTEXPR, COALESCEEXPR, MINMAXEXPR, ARRAYEXPR, SUBSCRIPTINGREF, FIELDSELECT, RELABELTYPE, COERCEVIAIO,
            ARRAYCOERCEEXPR, COLLATEEXPR}')
        UNION ALL
        SELECT 'a whole row' WHERE ev_action::text LIKE '%:varattno 0 %'
        UNION ALL
        SELECT 'the function ' || pg_proc.oid::regprocedure
        FROM regexp_matches(ev_action::text, ':(?:op)?funcid (\d+)', 'g') AS called
        JOIN pg_proc ON pg_proc.oid = called[1]::oid
        JOIN pg_language ON pg_language.oid = prolang,
        LATERAL (SELECT pronamespace = 'pg_catalog'::regnamespace) AS origin (is_built_in)
        WHERE NOT has_function_privilege('public', pg_proc.oid, 'EXECUTE') OR NOT (
            provolatile = 'i' AND (is_built_in OR lanname IN ('internal', 'c'))
            -- These depend only on the time zone and styles, which a build and a request both set.
            OR is_built_in AND proname ~ '^(date|date_trunc|date_part|extract|time|timestamp|timestamptz|timezone|concat|concat_ws|textanycat|anytextcat)$|^timestamptz_|_timestamptz$')
    ) AS found (reason)
    WHERE ev_class = expressions LIMIT 1
$$;

-- Raises object_not_in_prerequisite_state, with the reason, if the rollup cannot be used.
CREATE OR REPLACE FUNCTION aidb.build_rollup(defined aidb.rollup_definitions) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET standard_conforming_strings = on
SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET extra_float_digits = 3 SET bytea_output = hex SET TimeZone = 'UTC' AS $$
DECLARE
    members jsonb := (SELECT members FROM aidb.model_definitions WHERE name = defined.model AND outline ->> 'revision' = defined.revision);
    reason text;
    inputs text;
    outputs text;
    groups text;
    texts text;
    cells jsonb;
    columns jsonb;
BEGIN
    PERFORM set_config('TimeZone', defined.rollup ->> 'time_zone', true);
    reason := coalesce(
        (SELECT format('the dimension "%s" needs another model', min(key))
         FROM aidb.rollup_layout(members, defined.rollup), aidb.reference_tokens(input) WHERE reference IS NOT NULL HAVING count(*) > 0),
        (SELECT 'none of its measures can be rolled up' WHERE NOT EXISTS (SELECT FROM aidb.stored_measures(members, defined.rollup -> 'measures'))),
        (WITH RECURSIVE below (part) AS (SELECT defined.relation::oid UNION SELECT inhrelid FROM below JOIN pg_inherits ON inhparent = part)
         SELECT 'a foreign partition can show each role other rows' FROM below JOIN pg_foreign_table ON ftrelid = part LIMIT 1));
    IF reason IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = reason;
    END IF;

    SELECT string_agg(format('%s AS c%s', aidb.bracketed(key, input), n), ', '),
           string_agg(format(pattern, 'c' || n) || ' AS c' || n, ', ' ORDER BY n),
           -- Values that are equal but spelled differently, such as 1.0 and 1.00, stay apart: a filter may test their text.
           'GROUP BY ' || string_agg(n || CASE WHEN grain IS NULL THEN format(', concat(c%s) COLLATE "C"', n) ELSE '' END, ', ')
                          FILTER (WHERE is_dimension),
           string_agg(format('CASE WHEN num_nulls(c%s) = 0 THEN concat(c%1$s) END', n), ', ' ORDER BY n)
    INTO inputs, outputs, groups, texts FROM aidb.rollup_layout(members, defined.rollup);
    -- As views, the expressions can be examined before they run, and what runs is what was examined.
    EXECUTE format('CREATE TEMP VIEW rollup_inputs AS SELECT %s FROM %s AS %s', inputs, defined.relation, aidb.model_alias(defined.model));
    EXECUTE format('CREATE TEMP VIEW rollup_outputs AS SELECT %s FROM pg_temp.rollup_inputs %s', outputs, groups);
    reason := aidb.caller_dependence(to_regclass('pg_temp.rollup_inputs'));
    IF reason IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('it uses %s, whose result can depend on the caller', reason);
    END IF;

    SELECT coalesce(jsonb_object_agg(attnum, concat_ws(' ', attname, atttypid, atttypmod, attcollation)), '{}') INTO columns
    FROM pg_rewrite
    JOIN pg_depend ON (classid, objid, refclassid) = ('pg_rewrite'::regclass, pg_rewrite.oid, 'pg_class'::regclass)
    JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
    WHERE ev_class = to_regclass('pg_temp.rollup_inputs') AND attrelid = defined.relation;
    SELECT jsonb_object_agg(key, jsonb_build_object('grain', grain, 'sql_type', sql_type, 'sql',
        format('(cells[%s]::%s%s)', n, format_type(sql_type, -1), ' COLLATE ' || nullif(attcollation, 0)::regcollation))) INTO cells
    FROM aidb.rollup_layout(members, defined.rollup)
    JOIN pg_attribute ON attrelid = to_regclass('pg_temp.rollup_outputs') AND attnum = n,
    aidb.expression_type(key, 'SELECT FROM pg_temp.rollup_outputs WHERE', 'c' || n) AS sql_type;

    DELETE FROM aidb.rollup_builds WHERE (model, name) = (defined.model, defined.name);
    EXECUTE format($sql$
        WITH built AS (SELECT ARRAY[%s] AS cells FROM pg_temp.rollup_outputs),
        build AS (
            INSERT INTO aidb.rollup_builds (id, model, name, revision, relation, columns, cells, as_of, rows, bytes)
            SELECT $1, $2, $3, $4, $5, $6, $7, $8, count(*), coalesce(sum(pg_column_size(built)), 0) FROM built)
        INSERT INTO aidb.rollup_intake SELECT $1, cells FROM built$sql$, texts)
    USING gen_random_uuid(), defined.model, defined.name, defined.revision, defined.relation, columns, cells,
          CASE current_setting('transaction_isolation') WHEN 'read committed' THEN clock_timestamp() ELSE now() END;
    DROP VIEW pg_temp.rollup_outputs, pg_temp.rollup_inputs;
END
$$;

CREATE OR REPLACE FUNCTION aidb.refresh_rollups(everything boolean DEFAULT false)
RETURNS TABLE (model text, name text, rows bigint, problem text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    defined aidb.rollup_definitions;
BEGIN
    -- One refresh at a time. Readers do not wait for this lock.
    LOCK aidb.rollup_builds IN SHARE ROW EXCLUSIVE MODE;
    DELETE FROM aidb.rollup_builds WHERE (model, name) NOT IN (SELECT model, name FROM aidb.rollup_definitions WHERE obstacle IS NULL);
    FOR defined IN
        SELECT listed.* FROM aidb.rollup_definitions AS listed JOIN aidb.rollups USING (model, name)
        WHERE obstacle IS NULL AND (everything OR problem IS NOT NULL) ORDER BY model, name
    LOOP
        BEGIN
            PERFORM aidb.build_rollup(defined);
            RETURN QUERY SELECT model COLLATE "default", name COLLATE "default", rows, problem COLLATE "default"
                         FROM aidb.rollups WHERE (model, name) = (defined.model, defined.name);
        EXCEPTION WHEN OTHERS THEN
            RETURN QUERY VALUES (defined.model COLLATE "default", defined.name COLLATE "default", NULL::bigint, SQLERRM);
            -- A caller that cannot read the table must not take the rollup from those who can.
            CONTINUE WHEN SQLSTATE = '42501';
            DELETE FROM aidb.rollup_builds WHERE (model, name) = (defined.model, defined.name);
            -- Postgres's own message may quote a value, so only this caller gets it.
            INSERT INTO aidb.rollup_builds (id, model, name, revision, relation, columns, failure)
            VALUES (gen_random_uuid(), defined.model, defined.name, defined.revision, defined.relation, '{}',
                    CASE SQLSTATE WHEN '55000' THEN SQLERRM ELSE format('its build failed with SQLSTATE %s', SQLSTATE) END);
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION aidb.refresh_rollups IS 'Builds the rollups that are missing or due, or with everything all of them';

REVOKE ALL ON FUNCTION
    aidb.compile_rollups, aidb.stored_measures, aidb.rollup_layout, aidb.caller_dependence, aidb.build_rollup,
    aidb.refresh_rollups
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION
    aidb.compile_rollups, aidb.stored_measures, aidb.rollup_layout, aidb.caller_dependence, aidb.build_rollup,
    aidb.refresh_rollups
TO aidb_admins;

-- Notes on tables, which the schema tools show to agents.

-- A regclass follows a rename and is dumped as a name. Nothing tells us of a
-- DROP TABLE, so every reader skips the rows that one leaves behind.
CREATE TABLE IF NOT EXISTS aidb.note_definitions (
    relation regclass PRIMARY KEY,
    wiki text,
    examples text[] NOT NULL,
    required_filters text[] NOT NULL
);

-- For a dropped table every check gives null.
CREATE OR REPLACE VIEW aidb.table_notes WITH (security_barrier) AS
    SELECT relation, wiki, examples, required_filters FROM aidb.note_definitions
    WHERE has_schema_privilege((SELECT relnamespace FROM pg_class WHERE oid = relation), 'USAGE')
      AND (has_table_privilege(relation, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER')
           OR has_any_column_privilege(relation, 'SELECT, INSERT, UPDATE, REFERENCES'));
COMMENT ON VIEW aidb.table_notes IS 'The notes on the tables that the current role has a privilege on';

CREATE OR REPLACE FUNCTION aidb.annotate_table(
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

-- What each materialized table was made from. Roles reach their own origins
-- through a view, since row security would make pg_dump fail.

-- An origin runs with the rights of whoever refreshes the table. So it counts
-- only while the OID, the name and the owner are all as they were: a new owner,
-- or a table that reuses the OID, inherits nothing.
CREATE TABLE IF NOT EXISTS aidb.origin_definitions (
    relation regclass NOT NULL,
    table_name name NOT NULL,
    author name NOT NULL,
    origin json NOT NULL,
    PRIMARY KEY (relation, author)
);
COMMENT ON TABLE aidb.origin_definitions IS 'What refresh_table runs again';

-- Origins of dropped tables stay within their author's reach, to be deleted.
CREATE OR REPLACE VIEW aidb.materialized_origins WITH (security_barrier) AS
    SELECT relation, table_name, author, origin FROM aidb.origin_definitions
    WHERE author = current_user AND NOT EXISTS (
              SELECT FROM pg_class
              WHERE oid = relation AND relname = table_name AND pg_get_userbyid(relowner) <> author)
       OR (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'aidb.origin_definitions'::regclass);
COMMENT ON VIEW aidb.materialized_origins IS 'The origins of your own materialized tables';

-- This also binds members of pg_write_all_data, whom no grant keeps out. The
-- table's owner is exempt, so that it can restore a dump.
CREATE OR REPLACE FUNCTION aidb.guard_origin() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = TG_RELID)
        OR TG_OP = 'DELETE' AND OLD.author = current_user
        OR TG_OP = 'INSERT' AND NEW.author = current_user AND EXISTS (
            SELECT FROM pg_class
            WHERE oid = NEW.relation AND relname = NEW.table_name AND pg_get_userbyid(relowner) = NEW.author
              AND relnamespace = 'materialized'::regnamespace)
    THEN
        RETURN coalesce(NEW, OLD);
    END IF;
    RAISE insufficient_privilege USING MESSAGE = 'only the owner of a materialized table may store or delete its origin';
END
$$;
CREATE OR REPLACE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON aidb.origin_definitions
FOR EACH ROW EXECUTE FUNCTION aidb.guard_origin();

-- A dump of 0.1.0 copies its origins into the view, and COPY needs a trigger for that.
CREATE OR REPLACE FUNCTION aidb.store_origin() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO aidb.origin_definitions VALUES (NEW.*);
    RETURN NEW;
END
$$;
CREATE OR REPLACE TRIGGER store INSTEAD OF INSERT ON aidb.materialized_origins
FOR EACH ROW EXECUTE FUNCTION aidb.store_origin();

REVOKE ALL ON aidb.origin_definitions, aidb.materialized_origins FROM PUBLIC;
REVOKE ALL ON FUNCTION aidb.guard_origin, aidb.store_origin FROM PUBLIC;
GRANT INSERT ON aidb.origin_definitions TO PUBLIC;
GRANT SELECT, INSERT, DELETE ON aidb.materialized_origins TO PUBLIC;

-- Making and dropping agents. Everything here runs with its caller's rights.

CREATE OR REPLACE FUNCTION aidb.hmac_sha256(key bytea, message bytea) RETURNS bytea
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    padded bit(512) := ('x' || encode(key, 'hex'))::bit(512);
    inner_key bytea := substr(bit_send(padded # ('x' || repeat('36', 64))::bit(512)), 5);
    outer_key bytea := substr(bit_send(padded # ('x' || repeat('5c', 64))::bit(512)), 5);
BEGIN
    RETURN sha256(outer_key || sha256(inner_key || message));
END
$$;

-- What Postgres stores for an ASCII password of up to 64 bytes (RFC 5802). A
-- password inside CREATE ROLE could reach the log and pg_stat_statements.
CREATE OR REPLACE FUNCTION aidb.scram_secret(password bytea) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    salt bytea := uuid_send(gen_random_uuid());
    block bytea := salt || int4send(1);
    total bit(256) := 0::bit(256);
BEGIN
    FOR round IN 1..4096 LOOP
        block := aidb.hmac_sha256(password, block);
        total := total # ('x' || encode(block, 'hex'))::bit(256);
    END LOOP;
    block := substr(bit_send(total), 5);
    RETURN format('SCRAM-SHA-256$4096:%s$%s:%s', encode(salt, 'base64'),
        encode(sha256(aidb.hmac_sha256(block, 'Client Key')), 'base64'), encode(aidb.hmac_sha256(block, 'Server Key'), 'base64'));
END
$$;

CREATE OR REPLACE FUNCTION aidb.grant_schema(agent text, schema text, writes boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    namespace oid := (SELECT oid FROM pg_namespace WHERE nspname::text = schema);
    on_tables text := CASE WHEN writes THEN 'SELECT, INSERT, UPDATE, DELETE' ELSE 'SELECT' END;
    maker regrole;
BEGIN
    IF namespace IS NULL THEN
        RAISE invalid_schema_name USING MESSAGE = format('schema "%s" does not exist', schema);
    ELSIF schema IN ('aidb', 'information_schema') OR starts_with(schema, 'pg_') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot open schema "%s" to an agent', schema),
            DETAIL = 'Agents can already read what they need there. The rest holds secrets, or decides what other roles run.';
    END IF;

    EXECUTE format('GRANT USAGE ON SCHEMA %I TO %I', schema, agent);
    EXECUTE format('GRANT %s ON ALL TABLES IN SCHEMA %I TO %I', on_tables, schema, agent);
    IF writes THEN
        EXECUTE format('GRANT USAGE ON ALL SEQUENCES IN SCHEMA %I TO %I', schema, agent);
    END IF;

    -- Default privileges are kept for each role that creates, so they go to all who are likely to.
    FOR maker IN
        SELECT CASE nspowner WHEN 'pg_database_owner'::regrole THEN datdba ELSE nspowner END
        FROM pg_namespace, pg_database WHERE pg_namespace.oid = namespace AND datname = current_database()
        UNION SELECT relowner FROM pg_class WHERE relnamespace = namespace
        UNION SELECT oid FROM pg_roles WHERE rolname = current_user
    LOOP
        EXECUTE format('ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %I GRANT %s ON TABLES TO %I', maker, schema, on_tables, agent);
        IF writes THEN
            EXECUTE format('ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %I GRANT USAGE ON SEQUENCES TO %I', maker, schema, agent);
        END IF;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION aidb.create_agent(
    name text, read text[] DEFAULT '{}', write text[] DEFAULT '{}', tools text DEFAULT NULL, oauth boolean DEFAULT false,
    OUT role text, OUT password text, OUT "authorization" text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    has_library boolean := EXISTS (SELECT FROM pg_extension WHERE extname = 'mcp_endpoint');
    policy record;
BEGIN
    IF coalesce(octet_length(name), 0) NOT BETWEEN 1 AND 63 OR strpos(name, ':') > 0 THEN
        RAISE invalid_name USING
            MESSAGE = format('invalid agent name "%s"', name),
            HINT = 'A name has 1 to 63 bytes. It cannot hold a colon, which ends the name in an Authorization header.';
    ELSIF tools !~ '^[A-Za-z0-9_*, \t\r\n-]*$' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid list of tools "%s"', tools), HINT = 'Separate names with commas, as in ''query, find_*''.';
    ELSIF NOT has_library AND (oauth OR tools IS NOT NULL) THEN
        RAISE feature_not_supported USING
            MESSAGE = 'tools and oauth need the extension''s library', HINT = 'Pass --tools to mcp-endpoint instead.';
    ELSIF oauth AND NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        -- Any other creator would become a member of aidb_oauth, and so lose its own password login.
        RAISE insufficient_privilege USING MESSAGE = 'only a superuser may create an agent with oauth';
    END IF;

    role := name;
    IF oauth THEN
        EXECUTE format('CREATE ROLE %I LOGIN IN ROLE aidb_users, aidb_oauth', name);
    ELSE
        password := replace(gen_random_uuid()::text, '-', '');
        "authorization" := 'Basic ' || replace(encode(convert_to(name || ':' || password, getdatabaseencoding()), 'base64'), E'\n', '');
        EXECUTE format('CREATE ROLE %I LOGIN PASSWORD %L IN ROLE aidb_users', name, aidb.scram_secret(password::bytea));
    END IF;
    PERFORM aidb.grant_schema(name, schema, false) FROM unnest(read) AS schema;
    PERFORM aidb.grant_schema(name, schema, true) FROM unnest(write) AS schema;

    IF NOT has_library THEN
        RAISE WARNING 'agent "%" has its grants but no policy, which needs the extension''s library', name
            USING HINT = 'Pass limits such as --max-rows-changed to mcp-endpoint instead.';
        RETURN;
    END IF;
    tools := coalesce(tools, CASE WHEN cardinality(write) > 0
        THEN 'catalog, semantic, schema, query, diagnostics, transactions, execute_sql'
        ELSE 'catalog, semantic, schema, query, explain_query, top_queries, suggest_indexes, database_health' END);
    FOR policy IN
        VALUES ('tools', tools), ('reply_budget', '40kB'), ('max_rows_changed', '1000'), ('allow_ddl', 'off'), ('log_calls', 'writes')
    LOOP
        EXECUTE format('ALTER ROLE %I SET edb.endpoints_mcp_%s = %L', name, policy.column1, policy.column2);
    END LOOP;
END
$$;
COMMENT ON FUNCTION aidb.create_agent IS 'Makes a role that may read or write these schemas, with a careful policy, and returns its credentials';

CREATE OR REPLACE FUNCTION aidb.drop_agent(name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    agent oid := (
        SELECT DISTINCT member FROM pg_auth_members JOIN pg_roles ON pg_roles.oid = member
        WHERE roleid = 'aidb_users'::regrole AND rolname::text = name AND NOT rolsuper);
    owned text;
BEGIN
    IF agent IS NULL THEN
        RAISE undefined_object USING
            MESSAGE = format('agent "%s" does not exist', name), DETAIL = 'An agent is a direct member of aidb_users, and no superuser.';
    END IF;

    -- DROP OWNED would drop these. Nor are they handed to the caller: a view, rule or function of the agent's would gain its rights.
    SELECT string_agg(pg_describe_object(classid, objid, objsubid), ', ' ORDER BY objid) INTO owned FROM pg_shdepend
    WHERE refclassid = 'pg_authid'::regclass AND refobjid = agent AND deptype = 'o' AND classid <> 'pg_default_acl'::regclass
      AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database());
    IF owned IS NOT NULL THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = format('agent "%s" still owns %s', name, owned),
            HINT = format('Drop them, or keep them with REASSIGN OWNED BY %I TO a role that has few rights.', name);
    END IF;

    IF NOT pg_has_role(agent, 'USAGE') THEN
        EXECUTE format('GRANT %I TO CURRENT_USER', name); -- DROP OWNED asks for that.
    END IF;
    EXECUTE format('DROP OWNED BY %I', name);
    EXECUTE format('DROP ROLE %I', name);
END
$$;
COMMENT ON FUNCTION aidb.drop_agent IS 'Takes back an agent''s grants and drops its role; it drops no table';

REVOKE ALL ON FUNCTION aidb.hmac_sha256, aidb.scram_secret, aidb.grant_schema, aidb.create_agent, aidb.drop_agent FROM PUBLIC;
GRANT EXECUTE ON FUNCTION aidb.hmac_sha256, aidb.scram_secret, aidb.grant_schema, aidb.create_agent, aidb.drop_agent TO aidb_admins;

-- Tools and notes as "mcp-endpoint apply" reads them from a file. As for a
-- model, a message starts with the path of the fault.

-- A key without a value counts as absent. Nulls further in may be part of a default.
CREATE OR REPLACE FUNCTION aidb.given_keys(spec jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE jsonb_typeof(spec) WHEN 'object' THEN spec - ARRAY(SELECT key FROM jsonb_each(spec) WHERE value = 'null') ELSE spec END
$$;

CREATE OR REPLACE FUNCTION aidb.define_param(path text, spec jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    default_text text := spec ->> 'default_value';
    hint text;
BEGIN
    PERFORM aidb.check_object(path, spec,
        '{"name": "string", "type": "string", "description": "string", "required": "boolean",
          "default_value": "string, number, boolean, array or object"}', '{name, type}');
    BEGIN
        IF jsonb_typeof(spec -> 'default_value') = 'array' AND (aidb.element_type(aidb.resolve_type(spec ->> 'type'))).is_array THEN
            default_text := ARRAY(SELECT jsonb_array_elements_text(spec -> 'default_value'));
        END IF;
        RETURN aidb.tool_param(spec ->> 'name', spec ->> 'type', spec ->> 'description', (spec -> 'required')::boolean, default_text);
    EXCEPTION WHEN OTHERS THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        PERFORM aidb.spec_fault(
            path || CASE SQLSTATE WHEN '42602' THEN '.name' WHEN '22023' THEN '.default_value' ELSE '.type' END, SQLERRM, hint);
    END;
END
$$;

-- Finds a function as the session would in psql. One that is not overloaded needs no argument types.
CREATE OR REPLACE FUNCTION aidb.resolve_function(written text) RETURNS regprocedure
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    has_arguments boolean := written ~ '[)]\s*$';
BEGIN
    SET LOCAL search_path TO DEFAULT;
    RETURN CASE WHEN has_arguments THEN written::pg_catalog.regprocedure ELSE written::pg_catalog.regproc::pg_catalog.regprocedure END;
END
$$;

CREATE OR REPLACE FUNCTION aidb.define_tool(spec jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    params jsonb;
    hint text;
BEGIN
    spec := aidb.given_keys(spec);
    IF spec ? 'function' THEN
        PERFORM aidb.check_object('', spec, '{"name": "string", "function": "string", "replace": "boolean"}', '{}');
    ELSE
        PERFORM aidb.check_object('', spec,
            '{"name": "string", "description": "string", "sql_statement": "string", "params": "array",
              "read_only": "boolean", "replace": "boolean", "function": "string"}', '{name, description, sql_statement}');
        params := to_jsonb(ARRAY(SELECT aidb.define_param(path, aidb.given_keys(item)) FROM aidb.spec_items('params', spec -> 'params')));
    END IF;
    spec := '{"read_only": true, "replace": true}' || spec;
    BEGIN
        IF spec ? 'function' THEN
            RETURN aidb.create_function_tool(aidb.resolve_function(spec ->> 'function'), spec ->> 'name', (spec -> 'replace')::boolean);
        END IF;
        RETURN aidb.create_sql_tool(spec ->> 'name', spec ->> 'description', spec ->> 'sql_statement', params,
                                    (spec -> 'read_only')::boolean, (spec -> 'replace')::boolean);
    EXCEPTION
        WHEN undefined_function OR ambiguous_function OR invalid_text_representation THEN
            PERFORM aidb.spec_fault('function', SQLERRM, 'Write its schema and the types of its arguments, as in shop.priciest(text, integer).');
        WHEN OTHERS THEN
            GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
            PERFORM aidb.spec_fault(CASE
                WHEN SQLERRM ~ '^(invalid )?tool ' THEN 'name'
                WHEN spec ? 'function' THEN 'function'
                WHEN SQLERRM ~ '^parameter ' THEN 'params'
                ELSE 'sql_statement' END, SQLERRM, hint);
    END;
END
$$;

-- The spec is the whole note: what it leaves out is removed.
CREATE OR REPLACE FUNCTION aidb.define_note(spec jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation regclass;
    hint text;
BEGIN
    spec := aidb.given_keys(spec);
    PERFORM aidb.check_object('', spec,
        '{"relation": "string", "wiki": "string", "examples": "array", "required_filters": "array"}', '{relation}');
    BEGIN
        relation := aidb.resolve_source(spec ->> 'relation');
    EXCEPTION WHEN invalid_parameter_value THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        PERFORM aidb.spec_fault('relation', regexp_replace(SQLERRM, '^source: ', ''), hint);
    END;
    PERFORM aidb.annotate_table(relation, coalesce(spec ->> 'wiki', ''),
        ARRAY(SELECT item FROM aidb.spec_texts('examples', spec -> 'examples')),
        ARRAY(SELECT item FROM aidb.spec_texts('required_filters', spec -> 'required_filters')));
    RETURN relation;
END
$$;

REVOKE ALL ON FUNCTION aidb.given_keys, aidb.define_param, aidb.resolve_function, aidb.define_tool, aidb.define_note FROM PUBLIC;
GRANT EXECUTE ON FUNCTION aidb.given_keys, aidb.define_param, aidb.resolve_function, aidb.define_tool, aidb.define_note TO aidb_admins;

-- Installing must not break a backup that the database's owner makes. pg_dump
-- reads the tables that an extension names, and with no extension all of them.
DO $$
BEGIN
    EXECUTE format('GRANT SELECT ON %s TO pg_database_owner', array_to_string(coalesce(
        (SELECT extconfig FROM pg_extension WHERE extname = 'mcp_endpoint'),
        ARRAY(SELECT oid FROM pg_class WHERE relnamespace = 'aidb'::regnamespace AND relkind IN ('r', 'S')))::regclass[], ', '));
END
$$;

-- With no superuser at hand, the schema's owner is the first administrator.
DO $$
BEGIN
    IF NOT pg_has_role('aidb_admins', 'USAGE') THEN
        EXECUTE format('GRANT aidb_admins TO %I', current_user);
    END IF;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE WARNING 'role "%" is not a member of aidb_admins, and may not make itself one', current_user
        USING HINT = 'The role that made aidb_admins and aidb_users can grant them.';
END
$$;

CREATE OR REPLACE FUNCTION aidb.installed_version() RETURNS text IMMUTABLE RETURN '0.2.0';
