
-- Checks the members of a model and gives each the form that the endpoint reads.
-- A scan is the model's table with its alias, ready for FROM.

-- The dimension type for values of an SQL type; null if there is none.
CREATE OR REPLACE FUNCTION aidb_private.dimension_type(sql_type regtype) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE
        WHEN oid = ANY ('{int2, int4, int8, numeric, float4, float8}'::regtype[]) THEN 'number'
        WHEN oid = ANY ('{date, timestamp, timestamptz}'::regtype[]) THEN 'time'
        WHEN oid = 'boolean'::regtype THEN 'bool'
        WHEN oid <> 'money'::regtype AND typcategory NOT IN ('A', 'P') THEN 'string'
    END
    FROM pg_type WHERE oid = sql_type
$$;

CREATE OR REPLACE FUNCTION aidb_private.compile_dimension(path text, dimension jsonb, scan text) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    expression text;
    sql_type regtype;
    type text;
    grains text[];
BEGIN
    PERFORM aidb_private.check_object(path, dimension,
        '{"name": "string", "description": "string", "expr": "string", "type": "string", "grains": "array"}', '{name, expr}');
    PERFORM aidb_private.check_choice(path || '.type', dimension ->> 'type', '{string, number, time, bool}');
    expression := aidb_private.checkable(path || '.expr', dimension ->> 'expr');
    sql_type := aidb_private.expression_type(path || '.expr', format('SELECT FROM %s WHERE', scan), expression);
    PERFORM aidb_private.analyze_query(path || '.expr', format('SELECT %s FROM %s GROUP BY 1', expression, scan));

    IF aidb_private.dimension_type(sql_type) IS NULL THEN
        PERFORM aidb_private.spec_fault(path || '.expr', format('a dimension cannot have type %s', sql_type), 'Cast it.');
    END IF;
    -- A domain over an enum has no comparisons. CASE gives it the enum's type, and is planned away.
    IF (SELECT typtype = 'e' FROM pg_type WHERE oid = sql_type)
       AND NOT aidb_private.resolves(format('SELECT FROM %s WHERE %s = $1', scan, expression)) THEN
        expression := format('(CASE WHEN true THEN %s END)', expression);
    END IF;
    type := coalesce(dimension ->> 'type', aidb_private.dimension_type(sql_type));
    IF type NOT IN ('string', aidb_private.dimension_type(sql_type)) THEN
        PERFORM aidb_private.spec_fault(path || '.type', format('is %s, but the expression gives %s', type, sql_type),
            'Change the type, or cast the expression.');
    END IF;

    IF type = 'time' THEN
        grains := CASE WHEN sql_type <> 'date'::regtype THEN '{hour}'::text[] END || '{day, week, month, quarter, year}';
    ELSIF dimension -> 'grains' <> '[]' THEN
        PERFORM aidb_private.spec_fault(path || '.grains', 'only a time dimension has grains');
    END IF;
    PERFORM aidb_private.check_choice(grain.path, grain.item, grains)
    FROM aidb_private.spec_texts(path || '.grains', dimension -> 'grains') AS grain;

    RETURN jsonb_build_object('grains', grains) || dimension - 'expr' || jsonb_build_object('type', type, 'sql', expression, 'sql_type', sql_type);
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.compile_custom_measure(path text, measure jsonb, relation regclass, alias text) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    expression text;
    sql_type regtype;
    columns text[] := ARRAY(SELECT quote_ident(attname) FROM pg_attribute
                            WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum);
    read text[];
BEGIN
    PERFORM aidb_private.check_object(path || '.agg', measure -> 'agg', '{"custom": "object"}', '{custom}');
    PERFORM aidb_private.check_object(path || '.agg.custom', measure #> '{agg, custom}', '{"sql": "string"}', '{sql}');
    path := path || '.agg.custom.sql';
    expression := aidb_private.checkable(path, measure #>> '{agg, custom, sql}');
    sql_type := aidb_private.expression_type(path, format('SELECT FROM %s AS %s HAVING', relation, alias), expression);

    IF aidb_private.resolves(format('SELECT FROM %s AS %s WHERE %s IS NULL', relation, alias, expression)) THEN
        PERFORM aidb_private.spec_fault(path, 'does not aggregate the model''s rows');
    END IF;

    -- Queries give the aggregate only the columns that it reads. To find them, add a second
    -- column of each name in turn, and see whether Postgres then finds the name ambiguous.
    read := ARRAY(SELECT DISTINCT name FROM unnest(columns || alias) AS name WHERE NOT aidb_private.resolves(
        format('SELECT %s FROM (SELECT *, NULL AS %s, NULL AS %2$s FROM %s) AS %s', expression, name, relation, alias)) ORDER BY name);
    IF NOT read <@ columns OR strpos(lower(expression), alias || '.*') > 0 THEN
        PERFORM aidb_private.spec_fault(path, 'reads a whole row', 'Name the columns.');
    END IF;
    IF sql_type = ANY ('{money, money[]}'::regtype[]) THEN
        sql_type := replace(sql_type::text, 'money', 'numeric');
        expression := format('(%s::%s)', expression, sql_type);
    END IF;
    RETURN measure - 'expr' || jsonb_build_object('agg', 'custom', 'sql', expression, 'sql_type', sql_type, 'columns', read);
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.compile_measure(path text, measure jsonb, relation regclass, alias text) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    scan text := format('%s AS %s', relation, alias);
    agg text := measure ->> 'agg';
    input text;
    input_type regtype;
    filter record;
    conditions text[];
    result text;
BEGIN
    PERFORM aidb_private.check_object(path, measure,
        '{"name": "string", "description": "string", "agg": "string or object", "expr": "string",
          "filters": "array", "format": "string", "time": "string", "snapshot": "object"}', '{name, agg}');
    FOR filter IN SELECT * FROM aidb_private.spec_texts(path || '.filters', measure -> 'filters') LOOP
        filter.item := aidb_private.checkable(filter.path, filter.item);
        PERFORM aidb_private.analyze_query(filter.path, format('SELECT FROM %s WHERE %s', scan, filter.item));
        IF jsonb_typeof(measure -> 'agg') = 'object' THEN
            PERFORM aidb_private.with_own_operators(filter.path, filter.item, scan, ARRAY[relation], false);
        END IF;
        conditions := conditions || filter.item;
    END LOOP;
    IF jsonb_typeof(measure -> 'agg') = 'object' THEN
        RETURN aidb_private.compile_custom_measure(path, measure, relation, alias);
    END IF;
    PERFORM aidb_private.check_choice(path || '.agg', agg, '{sum, count, count_distinct, avg, min, max}');

    IF agg = 'count' AND coalesce(measure ->> 'expr', '*') = '*' THEN
        input := NULL;
    ELSIF measure ? 'expr' THEN
        input := aidb_private.checkable(path || '.expr', measure ->> 'expr');
        input_type := aidb_private.expression_type(path || '.expr', format('SELECT FROM %s WHERE', scan), input);
        IF input_type = 'real'::regtype AND agg = 'sum' THEN
            -- Postgres would add up reals in single precision, where 16777216 + 1 is 16777216.
            input := format('(%s::float8)', input);
        ELSIF input_type = ANY ('{money, money[]}'::regtype[]) THEN
            -- No reply can hold money, because its text depends on lc_monetary.
            input := format('(%s::%s)', input, replace(input_type::text, 'money', 'numeric'));
        END IF;
        -- Where a join repeats rows, queries remove the copies with DISTINCT.
        PERFORM aidb_private.analyze_query(path || '.expr', format('SELECT DISTINCT %s FROM %s', input, scan));
    ELSE
        PERFORM aidb_private.spec_fault(path || '.expr', 'is required');
    END IF;

    IF conditions IS NOT NULL THEN
        input := format('CASE WHEN %s THEN %s END', array_to_string(conditions, ' AND '), coalesce(input, '1'));
    END IF;

    result := format('%s(%s)', replace(agg, '_distinct', ''), coalesce(input, '*'));
    IF agg IN ('min', 'max') THEN
        SELECT coalesce(nullif(aidb_private.with_own_operators(path || '.expr', probe, scan, '{}', true), probe), result) INTO result
        FROM format('%s(NULL::%s)', agg, input_type) AS probe;
    END IF;
    RETURN measure - 'expr' || jsonb_build_object('sql', input, 'sql_type',
        aidb_private.expression_type(path || '.expr', format('SELECT FROM %s HAVING', scan), result));
END
$$;

-- A measure's time and snapshot name dimensions of its own model.
CREATE OR REPLACE FUNCTION aidb_private.check_measure_times(path text, measure jsonb, dimensions jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    times text[] := aidb_private.names_in(jsonb_path_query_array(dimensions, '$[*] ? (@.type == "time")'));
    snapshot jsonb := measure -> 'snapshot';
BEGIN
    PERFORM aidb_private.check_choice(path || '.time', measure ->> 'time', times);
    IF snapshot IS NOT NULL THEN
        PERFORM aidb_private.check_object(path || '.snapshot', snapshot, '{"time": "string", "pick": "string", "per": "array"}', '{time}');
        PERFORM aidb_private.check_choice(path || '.snapshot.time', snapshot ->> 'time', times);
        PERFORM aidb_private.check_choice(path || '.snapshot.pick', snapshot ->> 'pick', '{last, first}');
        PERFORM aidb_private.check_choice(key.path, key.item, array_remove(aidb_private.names_in(dimensions), snapshot ->> 'time'))
        FROM aidb_private.spec_texts(path || '.snapshot.per', snapshot -> 'per') AS key;
    END IF;
END
$$;

-- A filter may name another model, which need not exist yet.
CREATE OR REPLACE FUNCTION aidb_private.compile_segment(path text, segment jsonb, model text, members jsonb) RETURNS jsonb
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
    PERFORM aidb_private.check_object(path, segment, '{"name": "string", "description": "string", "filters": "array"}', '{name, filters}');
    IF segment -> 'filters' = '[]' THEN
        PERFORM aidb_private.spec_fault(path || '.filters', 'is empty');
    END IF;
    FOR filter IN SELECT * FROM aidb_private.spec_items(path || '.filters', segment -> 'filters') LOOP
        PERFORM aidb_private.check_object(filter.path, filter.item,
            '{"member": "string", "op": "string", "values": "array", "or_group": "number", "related": "string"}', '{member, op}');
        PERFORM aidb_private.check_choice(filter.path || '.related', filter.item ->> 'related', '{some, none}');
        IF filter.item ->> 'or_group' !~ '^-?[0-9]{1,9}$' THEN
            PERFORM aidb_private.spec_fault(filter.path || '.or_group', 'must be a whole number');
        END IF;
        member := filter.item ->> 'member';
        IF split_part(member, '.', 1) IN (model, member) AND member <> 'metric_time' THEN
            PERFORM aidb_private.check_choice(filter.path || '.member', member, own);
        END IF;
        op := filter.item ->> 'op';
        PERFORM aidb_private.check_choice(filter.path || '.op', op,
            '{equals, not_equals, in, not_in, gt, gte, lt, lte, in_range, contains, starts_with, ends_with, is_null, is_not_null}');

        PERFORM aidb_private.spec_fault(value.path, 'must be a string, number or boolean')
        FROM aidb_private.spec_items(filter.path || '.values', filter.item -> 'values') AS value
        WHERE jsonb_typeof(value.item) NOT IN ('string', 'number', 'boolean');
        texts := ARRAY(SELECT jsonb_array_elements_text(filter.item -> 'values'));
        IF NOT (CASE WHEN op IN ('is_null', 'is_not_null') THEN cardinality(texts) = 0
                     WHEN op IN ('gt', 'gte', 'lt', 'lte') THEN cardinality(texts) = 1
                     WHEN op = 'in_range' THEN cardinality(texts) = 2
                     ELSE cardinality(texts) > 0 END) THEN
            PERFORM aidb_private.spec_fault(filter.path || '.values', format('%s cannot take %s values', op, cardinality(texts)));
        END IF;
        filters := filters || (filter.item || jsonb_build_object('values', texts));
    END LOOP;
    RETURN segment || jsonb_build_object('filters', filters);
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.compile_members(spec jsonb, relation regclass) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    alias text := aidb_private.model_alias(spec ->> 'name');
    scan text := format('%s AS %s', relation, alias);
    members jsonb := '{}';
    list text;
    compiled jsonb[];
    member record;
    made jsonb;
    taken text[] := '{}';
BEGIN
    FOREACH list IN ARRAY '{dimensions, measures, segments}'::text[] LOOP
        compiled := '{}';
        -- A filter's member may be a dimension or a measure, so those two share their names.
        IF list = 'segments' THEN
            taken := '{}';
        END IF;
        FOR member IN SELECT * FROM aidb_private.spec_items(list, spec -> list) LOOP
            made := CASE list
                WHEN 'dimensions' THEN aidb_private.compile_dimension(member.path, member.item, scan)
                WHEN 'measures' THEN aidb_private.compile_measure(member.path, member.item, relation, alias)
                ELSE aidb_private.compile_segment(member.path, member.item, spec ->> 'name', members) END;
            -- Queries search only pg_catalog, where citext, say, would be compared as text.
            compiled := compiled || jsonb_strip_nulls(made || jsonb_build_object(
                'sql', aidb_private.with_own_operators(member.path, made ->> 'sql', scan, ARRAY[relation], true),
                'operators', (SELECT oprnamespace::regnamespace FROM pg_operator JOIN pg_type AS type ON typnamespace = oprnamespace
                              WHERE type.oid::regtype::text = made ->> 'sql_type' AND (oprname, oprleft, oprright) = ('=', type.oid, type.oid)
                                AND oprnamespace <> 'pg_catalog'::regnamespace)));
            IF member.item ?| '{time, snapshot}' THEN
                PERFORM aidb_private.check_measure_times(member.path, member.item, members -> 'dimensions');
            END IF;
            PERFORM aidb_private.check_name(member.path || '.name', member.item ->> 'name', taken);
            taken := taken || (member.item ->> 'name');
        END LOOP;
        members := members || jsonb_build_object(list, compiled);
    END LOOP;
    RETURN aidb_private.with_references(members);
END
$$;
