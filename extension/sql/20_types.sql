
-- The types of parameters. They are stored by name, which survives a dump.

CREATE OR REPLACE FUNCTION aidb_private.resolve_type(written text) RETURNS regtype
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
CREATE OR REPLACE FUNCTION aidb_private.qualified_type_name(type regtype) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Names that are SQL keywords, such as integer, cannot be shadowed.
    SELECT CASE WHEN rtrim(spelled, '[]') = quote_ident(named.typname) THEN 'pg_catalog.' ELSE '' END || spelled
    FROM format_type(type, -1) AS spelled,
         pg_type AS named
    WHERE named.oid = coalesce((SELECT oid FROM pg_type WHERE typarray = type), type)
$$;

-- Looks through domains and one level of array.
CREATE OR REPLACE FUNCTION aidb_private.element_type(type regtype, OUT element regtype, OUT is_array boolean)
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
CREATE OR REPLACE FUNCTION aidb_private.json_kind(element regtype) RETURNS text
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
CREATE OR REPLACE FUNCTION aidb_private.enum_labels(qualified_name text) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_agg(enumlabel ORDER BY enumsortorder)
    FROM parse_ident(qualified_name, false) AS parts
    JOIN pg_namespace ON nspname = parts[1]::name
    JOIN pg_type ON typnamespace = pg_namespace.oid AND typname = parts[2]::name
    JOIN pg_enum ON enumtypid = (SELECT element FROM aidb_private.element_type(pg_type.oid))
$$;

-- A parameter with the kind and the fields that its type has now, if that is a composite type or a vector.
CREATE OR REPLACE FUNCTION aidb_private.shaped_param(param jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN param || coalesce((
        SELECT CASE WHEN base.typtype = 'b' AND base.typname IN ('vector', 'halfvec') THEN '{"kind": "vector"}' ELSE (
            SELECT jsonb_build_object('kind', 'object', 'fields', jsonb_agg(aidb_private.shaped_param(jsonb_build_object(
                'name', attname, 'type', aidb_private.qualified_type_name(atttypid), 'description', col_description(attrelid, attnum),
                'kind', aidb_private.json_kind(element), 'array', is_array)) ORDER BY attnum))
            FROM pg_attribute, aidb_private.element_type(atttypid)
            WHERE attrelid = base.typrelid AND attnum > 0 AND NOT attisdropped HAVING count(*) > 0) END
        FROM parse_ident(param ->> 'type', false) AS parts
        JOIN pg_namespace ON nspname = parts[1]::name AND nspname <> 'pg_catalog'
        JOIN pg_type AS named ON named.typnamespace = pg_namespace.oid AND named.typname = parts[2]::name
        JOIN pg_type AS base ON base.oid = (SELECT element FROM aidb_private.element_type(named.oid))), '{}');
END
$$;
