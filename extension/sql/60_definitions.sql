
-- Tools and notes as "mcp-endpoint apply" reads them from a file. As for a
-- model, a message starts with the path of the fault.

-- A key without a value counts as absent. Nulls further in may be part of a default.
CREATE OR REPLACE FUNCTION aidb_private.given_keys(spec jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE jsonb_typeof(spec) WHEN 'object' THEN spec - ARRAY(SELECT key FROM jsonb_each(spec) WHERE value = 'null') ELSE spec END
$$;

CREATE OR REPLACE FUNCTION aidb_private.define_param(path text, spec jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    default_text text := spec ->> 'default_value';
    hint text;
BEGIN
    PERFORM aidb_private.check_object(path, spec,
        '{"name": "string", "type": "string", "description": "string", "required": "boolean",
          "default_value": "string, number, boolean, array or object"}', '{name, type}');
    BEGIN
        IF jsonb_typeof(spec -> 'default_value') = 'array' AND (aidb_private.element_type(aidb_private.resolve_type(spec ->> 'type'))).is_array THEN
            default_text := ARRAY(SELECT jsonb_array_elements_text(spec -> 'default_value'));
        END IF;
        RETURN aidb.tool_param(spec ->> 'name', spec ->> 'type', spec ->> 'description', (spec -> 'required')::boolean, default_text);
    EXCEPTION WHEN OTHERS THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        PERFORM aidb_private.spec_fault(
            path || CASE SQLSTATE WHEN '42602' THEN '.name' WHEN '22023' THEN '.default_value' ELSE '.type' END, SQLERRM, hint);
    END;
END
$$;

-- Finds a function as the session would in psql. One that is not overloaded needs no argument types.
CREATE OR REPLACE FUNCTION aidb_private.resolve_function(written text) RETURNS regprocedure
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
    spec := aidb_private.given_keys(spec);
    IF spec ? 'function' THEN
        PERFORM aidb_private.check_object('', spec, '{"name": "string", "function": "string", "replace": "boolean"}', '{}');
    ELSE
        PERFORM aidb_private.check_object('', spec,
            '{"name": "string", "description": "string", "sql_statement": "string", "params": "array",
              "read_only": "boolean", "replace": "boolean", "function": "string"}', '{name, description, sql_statement}');
        params := to_jsonb(ARRAY(SELECT aidb_private.define_param(path, aidb_private.given_keys(item)) FROM aidb_private.spec_items('params', spec -> 'params')));
    END IF;
    spec := '{"read_only": true, "replace": true}' || spec;
    BEGIN
        IF spec ? 'function' THEN
            RETURN aidb.create_function_tool(aidb_private.resolve_function(spec ->> 'function'), spec ->> 'name', (spec -> 'replace')::boolean);
        END IF;
        RETURN aidb.create_sql_tool(spec ->> 'name', spec ->> 'description', spec ->> 'sql_statement', params,
                                    (spec -> 'read_only')::boolean, (spec -> 'replace')::boolean);
    EXCEPTION
        WHEN undefined_function OR ambiguous_function OR invalid_text_representation THEN
            PERFORM aidb_private.spec_fault('function', SQLERRM, 'Write its schema and the types of its arguments, as in shop.priciest(text, integer).');
        WHEN OTHERS THEN
            GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
            PERFORM aidb_private.spec_fault(CASE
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
    new_examples text[];
    new_filters text[];
    new_columns jsonb := coalesce(aidb_private.given_keys(nullif(spec -> 'columns', 'null')), '{}');
    hint text;
BEGIN
    spec := aidb_private.given_keys(spec);
    PERFORM aidb_private.check_object('', spec,
        '{"relation": "string", "wiki": "string", "examples": "array", "required_filters": "array", "columns": "object"}', '{relation}');
    PERFORM aidb_private.spec_fault('columns.' || key, 'must be of type string') FROM jsonb_each(new_columns) WHERE jsonb_typeof(value) <> 'string';
    new_examples := ARRAY(SELECT item FROM aidb_private.spec_texts('examples', spec -> 'examples'));
    new_filters := ARRAY(SELECT item FROM aidb_private.spec_texts('required_filters', spec -> 'required_filters'));
    BEGIN
        relation := aidb_private.resolve_source(spec ->> 'relation');
    EXCEPTION WHEN invalid_parameter_value THEN
        -- A note that waits for its table can still be changed.
        UPDATE aidb.note_definitions AS note
        SET (wiki, examples, required_filters, columns) = (nullif(spec ->> 'wiki', ''), new_examples, new_filters, new_columns)
        WHERE note.relation = spec ->> 'relation';
        IF FOUND THEN
            RETURN spec ->> 'relation';
        END IF;
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        PERFORM aidb_private.spec_fault('relation', regexp_replace(SQLERRM, '^source: ', ''), hint);
    END;
    PERFORM aidb_private.adopt_name(relation);
    INSERT INTO aidb.note_definitions (relation, examples, required_filters, columns) VALUES (relation, '{}', '{}', new_columns)
    ON CONFLICT ON CONSTRAINT note_definitions_pkey DO UPDATE SET columns = new_columns;
    PERFORM aidb.annotate_table(relation, coalesce(spec ->> 'wiki', ''), new_examples, new_filters);
    RETURN (pg_identify_object('pg_class'::regclass, relation, 0)).identity;
END
$$;
