
-- Defining metrics: what is made of measures and of other metrics.

-- The given measures and metrics, and all that those are made of.
CREATE OR REPLACE FUNCTION aidb_private.operands_below(names text[]) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE below (operand) AS (
        SELECT unnest(names) COLLATE "C"
        UNION
        SELECT unnest((SELECT operands FROM aidb.metric_definitions WHERE name = operand)) FROM below
    )
    SELECT ARRAY(TABLE below)
$$;

CREATE OR REPLACE FUNCTION aidb_private.models_below(names text[]) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT DISTINCT split_part(below, '.', 1) FROM unnest(aidb_private.operands_below(names)) AS below WHERE below LIKE '%.%')
$$;

-- A filter must fit the table of every measure below the operands.
CREATE OR REPLACE FUNCTION aidb_private.check_metric_filter(path text, filter text, operands text[]) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    model record;
BEGIN
    FOR model IN
        SELECT name, relation FROM aidb.located_models WHERE name = ANY (aidb_private.models_below(operands)) AND relation IS NOT NULL ORDER BY name
    LOOP
        PERFORM aidb_private.check_condition(format('%s: in model "%s"', path, model.name), aidb_private.checkable(path, filter), model.relation, model.name);
        PERFORM aidb_private.check_reach(path, model.name, reference) FROM aidb_private.reference_tokens(filter) WHERE reference IS NOT NULL;
    END LOOP;
END
$$;

-- An operand is a name, or an object with a member and a filter. Returns its name, and a null of its type.
CREATE OR REPLACE FUNCTION aidb_private.compile_operand(path text, operand jsonb, metric text, OUT member text, OUT sample text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF jsonb_typeof(operand) = 'object' THEN
        PERFORM aidb_private.check_object(path, operand, '{"member": "string", "filter": "string"}', '{member}');
    END IF;
    member := coalesce(operand ->> 'member', operand #>> '{}');
    IF metric = ANY (aidb_private.operands_below(ARRAY[member])) THEN
        PERFORM aidb_private.spec_fault(path, format('"%s" makes a cycle: it leads back to "%s"', member, metric));
    END IF;
    sample := '(NULL::' || coalesce(
        (SELECT sql_type FROM aidb.metric_definitions WHERE name = member),
        (SELECT measure ->> 'sql_type' FROM aidb.model_definitions, jsonb_array_elements(members -> 'measures') AS measure
         WHERE name = split_part(member, '.', 1) AND name || '.' || (measure ->> 'name') = member)) || ')';
    IF sample IS NULL THEN
        PERFORM aidb_private.spec_fault(path, format('there is no measure or metric "%s"', member),
            'Write model.measure or the name of a metric, and define that first.');
    END IF;
    PERFORM aidb_private.check_metric_filter(path || '.filter', operand ->> 'filter', ARRAY[member]);
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.compile_derived(written text, metric text, OUT operands text[], OUT sql_type text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    path constant text := 'kind.derived.expr';
    tokens text[] := aidb_private.sql_tokens(written);
    parts text[];
    operand record;
    expression text;
BEGIN
    FOR i IN 1 .. cardinality(tokens) LOOP
        IF tokens[i] LIKE '{%}' THEN
            parts := regexp_match(tokens[i], '^\{([^|]*)(?:\|(.*))?\}$');
            operand := aidb_private.compile_operand(path,
                jsonb_strip_nulls(jsonb_build_object('member', btrim(parts[1], E' \t\r\n'), 'filter', parts[2])), metric);
            operands := operands || operand.member;
            tokens[i] := operand.sample;
        ELSIF tokens[i] = '/' AND tokens[i - 1] <> '|' AND array_to_string(tokens[i + 1:], '') !~ '^\s*[)]' THEN
            tokens[i] := ' * 1::numeric /';
        END IF;
    END LOOP;
    IF operands IS NULL THEN
        PERFORM aidb_private.spec_fault(path, 'names no measure', 'Write each in braces, as in {orders.revenue}.');
    END IF;
    expression := aidb_private.bracketed(path, array_to_string(tokens, ''));
    PERFORM aidb_private.analyze_query(path, 'SELECT ' || expression);
    sql_type := aidb_private.expression_type(path, 'SELECT WHERE', expression);
    IF sql_type IN ('money', 'money[]') THEN
        PERFORM aidb_private.spec_fault(path, format('a metric cannot have type %s', sql_type), 'Cast it to numeric.');
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.check_window(path text, frame jsonb, grains text[]) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF frame = '"running_total"' THEN
        RETURN;
    ELSIF jsonb_typeof(frame) <> 'object' OR (frame ? 'grain_to_date') = (frame ? 'trailing') THEN
        PERFORM aidb_private.spec_fault(path, 'must be "running_total", {"grain_to_date": {"grain": ...}} or {"trailing": {"periods": ...}}');
    END IF;
    PERFORM aidb_private.check_object(path, frame, '{"grain_to_date": "object", "trailing": "object"}', '{}');
    IF frame ? 'trailing' THEN
        PERFORM aidb_private.check_object(path || '.trailing', frame -> 'trailing', '{"periods": "number", "grain": "string"}', '{periods}');
        PERFORM aidb_private.check_choice(path || '.trailing.grain', frame #>> '{trailing, grain}', grains);
        PERFORM aidb_private.check_count(path || '.trailing.periods', (frame #> '{trailing, periods}')::numeric, 10000);
    ELSE
        PERFORM aidb_private.check_object(path || '.grain_to_date', frame -> 'grain_to_date', '{"grain": "string"}', '{grain}');
        PERFORM aidb_private.check_choice(path || '.grain_to_date.grain', frame #>> '{grain_to_date, grain}', grains);
    END IF;
END
$$;

-- Checks the settings of a kind other than derived. Returns a pattern for format() that has the type of its result.
CREATE OR REPLACE FUNCTION aidb_private.check_metric_kind(kind text, settings jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    path text := 'kind.' || kind;
    measure constant jsonb := '{"measure": "string or object"}';
    grains constant text[] := '{hour, day, week, month, quarter, year}';
BEGIN
    CASE kind
    WHEN 'ratio' THEN
        PERFORM aidb_private.check_object(path, settings,
            '{"numerator": "string or object", "denominator": "string or object"}', '{numerator, denominator}');
    WHEN 'share' THEN
        PERFORM aidb_private.check_object(path, settings, measure || '{"over": "array", "agg": "string"}', '{measure}');
        PERFORM aidb_private.check_choice(path || '.agg', settings ->> 'agg', '{sum}');
        PERFORM aidb_private.spec_fault(over.path, format('there is no dimension "%s"', item), 'Write model.dimension, and define that first.')
        FROM aidb_private.spec_texts(path || '.over', settings -> 'over') AS over, regexp_match(item, '^(metric_time|(?!metric_time[.])[^.]+[.][^.]+)(?:[.](.*))?$') AS parts,
             coalesce(aidb_private.dimension_named(parts[1]), CASE parts[1] WHEN 'metric_time' THEN jsonb_build_object('grains', grains) END) AS dimension
        WHERE (dimension IS NOT NULL AND (parts[2] IS NULL OR dimension -> 'grains' ? parts[2])) IS NOT TRUE;
    WHEN 'cumulative' THEN
        PERFORM aidb_private.check_object(path, settings,
            measure || '{"window": "string or object", "agg": "string", "period_agg": "string", "skip_empty": "boolean"}', '{measure}');
        PERFORM aidb_private.check_window(path || '.window', settings -> 'window', grains);
        PERFORM aidb_private.check_choice(path || '.agg', settings ->> 'agg', '{sum, avg, min, max}');
        PERFORM aidb_private.check_choice(path || '.period_agg', settings ->> 'period_agg', '{last, first, average}');
        RETURN CASE WHEN settings ->> 'period_agg' = 'average' THEN 'avg' ELSE coalesce(nullif(settings ->> 'agg', 'sum'), '') END || '(%s)';
    WHEN 'offset' THEN
        PERFORM aidb_private.check_object(path, settings, measure || '{"periods": "number", "grain": "string", "output": "string"}', '{measure}');
        PERFORM aidb_private.check_count(path || '.periods', (settings -> 'periods')::numeric, 10000);
        PERFORM aidb_private.check_choice(path || '.grain', settings ->> 'grain', grains);
        PERFORM aidb_private.check_choice(path || '.output', settings ->> 'output', '{value, delta, growth}');
        RETURN CASE settings ->> 'output' WHEN 'growth' THEN '((%1$s - %1$s)::numeric / %1$s::numeric)'
                                          WHEN 'delta' THEN '(%1$s - %1$s)' ELSE '%s' END;
    END CASE;
    RETURN '%s::numeric';
END
$$;

-- Whether an expression's values add up to its value over the sums of its operands. The endpoint proves that in the same way.
CREATE OR REPLACE FUNCTION aidb_private.is_linear(expression text) RETURNS boolean
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on SET jit = off AS $$
    WITH RECURSIVE reduced (shape) AS (
        SELECT string_agg(CASE WHEN reference IS NULL THEN regexp_replace(lower(token), '\s', '', 'g') ELSE 'X' END, '')
        FROM aidb_private.reference_tokens(expression)
        UNION SELECT regexp_replace(shape, 'coalesce\(X,0\)|\(-?X\)|X(::numeric|[*/][\d.]+|[-+]X)|[\d.]+\*X|^-X', 'X', 'g') FROM reduced)
    SELECT 'X' IN (TABLE reduced)
$$;

-- Refuses a cumulative metric that no request could compute. Whether the others can be added up depends on the request.
-- A sum computes its operand from the window's rows. An avg needs a value for each period, as does all below a window or an offset.
CREATE OR REPLACE FUNCTION aidb_private.check_adds_up(path text, settings jsonb, operand text) RETURNS void
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE parts (below, by_period) AS (
        SELECT operand COLLATE "C", agg = 'avg' FROM coalesce(settings ->> 'agg', 'sum') AS agg WHERE agg IN ('sum', 'avg')
        UNION SELECT unnest(operands), by_period OR spec -> 'kind' ?| '{cumulative, offset}' FROM parts JOIN aidb.metric_definitions ON name = below)
    SELECT aidb_private.spec_fault(path, format('"%s" cannot be added up by period', below), 'Put the window below it, on a sum or a count.')
    FROM parts, coalesce(
        (SELECT spec -> 'kind' FROM aidb.metric_definitions WHERE name = below),
        (SELECT jsonb_path_query_first(members, '$.measures[*] ? (@.name == $name)', jsonb_build_object('name', split_part(below, '.', 2)))
         FROM aidb.model_definitions WHERE name = split_part(below, '.', 1))) AS part
    WHERE CASE WHEN part ? 'snapshot' AND below = operand AND by_period THEN false
               WHEN part ?| '{snapshot, share}' OR part ->> 'agg' = 'custom' THEN by_period OR jsonb_typeof(settings -> 'window') = 'object'
               WHEN part #>> '{offset, output}' = 'growth' OR part #>> '{cumulative, agg}' <> 'sum' THEN true
               WHEN by_period THEN part ? 'ratio' OR part ->> 'agg' NOT IN ('sum', 'count') OR NOT aidb_private.is_linear(part #>> '{derived, expr}') END
$$;

-- Refuses a share whose total would be across the periods that its operand runs along.
CREATE OR REPLACE FUNCTION aidb_private.check_has_total(settings jsonb, operand text) RETURNS void
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT aidb_private.spec_fault('kind.share.over', format('"%s" has no total across periods', name), 'Add a time dimension, such as metric_time.')
    FROM aidb.metric_definitions
    WHERE name = ANY (aidb_private.operands_below(ARRAY[operand]))
      AND spec @? '$.kind ? (exists(@.offset) || @.cumulative.window.type() == "object" || @.cumulative.agg != "sum")'
      AND NOT EXISTS (SELECT FROM jsonb_array_elements_text(settings -> 'over') AS item WHERE split_part(item, '.', 1) = 'metric_time'
                      OR aidb_private.dimension_named(substring(item FROM '[^.]+[.][^.]+')) ->> 'type' = 'time')
$$;

CREATE OR REPLACE FUNCTION aidb_private.compile_metric(spec jsonb) RETURNS aidb.metric_definitions
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    metric aidb.metric_definitions;
    kind text;
    pattern text;
    key text;
    path text;
    operand record;
BEGIN
    PERFORM aidb_private.check_object('', spec,
        '{"name": "string", "description": "string", "format": "string", "filter": "string", "kind": "object",
          "fill_gaps": "boolean", "hidden": "boolean"}', '{name, kind}');
    PERFORM aidb_private.check_name('name', spec ->> 'name');
    PERFORM aidb_private.check_object('kind', spec -> 'kind',
        '{"ratio": "object", "derived": "object", "cumulative": "object", "offset": "object", "share": "object"}', '{}');
    SELECT min(given) INTO kind FROM jsonb_object_keys(spec -> 'kind') AS given HAVING count(*) = 1;
    IF kind IS NULL THEN
        PERFORM aidb_private.spec_fault('kind', 'needs exactly one of ratio, derived, cumulative, offset and share');
    END IF;
    metric := (spec ->> 'name', spec, '{}'::text[], '{}'::text[], NULL::text);

    IF kind = 'derived' THEN
        PERFORM aidb_private.check_object('kind.derived', spec #> '{kind, derived}', '{"expr": "string"}', '{expr}');
        SELECT * INTO metric.operands, metric.sql_type FROM aidb_private.compile_derived(spec #>> '{kind, derived, expr}', metric.name);
    ELSE
        pattern := aidb_private.check_metric_kind(kind, spec -> 'kind' -> kind);
        FOREACH key IN ARRAY CASE kind WHEN 'ratio' THEN '{numerator, denominator}' ELSE '{measure}'::text[] END LOOP
            path := concat_ws('.', 'kind', kind, key);
            operand := aidb_private.compile_operand(path, spec -> 'kind' -> kind -> key, metric.name);
            metric.operands := metric.operands || operand.member;
            metric.sql_type := aidb_private.expression_type(path, 'SELECT HAVING', format(pattern, operand.sample));
            PERFORM aidb_private.check_adds_up(path, spec #> '{kind, cumulative}', operand.member);
            PERFORM aidb_private.check_has_total(spec #> '{kind, share}', operand.member);
        END LOOP;
    END IF;
    PERFORM aidb_private.check_metric_filter('filter', spec ->> 'filter', metric.operands);
    RETURN metric;
END
$$;

-- Compiles these metrics again, and all that are made of them. A plan made while the table was small must not scan it.
CREATE OR REPLACE FUNCTION aidb_private.update_metrics_above(names text[]) RETURNS void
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
        UPDATE aidb.metric_definitions SET models = aidb_private.models_below(operands) WHERE name = metric;
        BEGIN
            UPDATE aidb.metric_definitions SET (operands, sql_type) = (SELECT operands, sql_type FROM aidb_private.compile_metric(spec))
            WHERE name = metric;
        EXCEPTION WHEN invalid_parameter_value THEN
            RAISE WARNING 'metric "%" no longer works: %', metric, SQLERRM;
        END;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION aidb.create_metric(spec jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    metric aidb.metric_definitions := aidb_private.compile_metric(jsonb_strip_nulls(spec));
BEGIN
    INSERT INTO aidb.metric_definitions SELECT metric.*
    ON CONFLICT (name) DO UPDATE SET (spec, operands, sql_type) = (metric.spec, metric.operands, metric.sql_type);
    PERFORM aidb_private.update_metrics_above(ARRAY[metric.name]);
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
