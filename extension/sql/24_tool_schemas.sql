
-- The catalog as MCP clients see it. The schemas keep to the part of JSON
-- Schema that every model provider accepts.

CREATE OR REPLACE FUNCTION aidb_private.param_schema(param jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shaped jsonb := aidb_private.shaped_param(param);
    kind text := shaped ->> 'kind';
    description text := param ->> 'description';
    default_text text := param ->> 'default';
    schema jsonb;
BEGIN
    schema := CASE kind
        WHEN 'json' THEN '{"type": "object", "properties": {}}'
        WHEN 'vector' THEN '{"type": "array", "items": {"type": "number"}}'
        WHEN 'object' THEN jsonb_build_object('type', kind, 'properties', (
            SELECT jsonb_object_agg(field ->> 'name', aidb_private.param_schema(field)) FROM jsonb_array_elements(shaped -> 'fields') AS field))
        WHEN 'bytes' THEN '{"type": "string"}'
        WHEN 'string' THEN jsonb_build_object('type', kind, 'enum', aidb_private.enum_labels(param ->> 'type'))
        ELSE jsonb_build_object('type', kind)
    END;
    IF kind = 'bytes' THEN
        description := ltrim(concat(description, ' (base64)'));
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
            'properties', coalesce(jsonb_object_agg(param ->> 'name', aidb_private.param_schema(param)), '{}'),
            'required', jsonb_path_query_array(tool.params, '$[*] ? (@.required == true).name'))
        FROM jsonb_array_elements(tool.params) AS param)
    FROM aidb.tool_definitions AS tool
    ORDER BY tool.name
$$;
COMMENT ON FUNCTION aidb.get_mcp_tools IS 'The catalog''s tools as tools/list shows them';
