
-- Defining metrics: arithmetic on measures and on other metrics.

-- The given measures and metrics, and all that those are made of.
CREATE OR REPLACE FUNCTION aidb.operands_below(names text[]) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE below (operand) AS (
        SELECT unnest(names) COLLATE "C"
        UNION
        SELECT unnest(operands) FROM below JOIN aidb.metric_definitions ON name = operand
    )
    SELECT ARRAY(TABLE below)
$$;

-- Also refuses an operand that the metric cannot be made of.
CREATE OR REPLACE FUNCTION aidb.operand_type(path text, operand text, metric text) RETURNS text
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

CREATE OR REPLACE FUNCTION aidb.compile_metric(spec jsonb) RETURNS aidb.metric_definitions
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    metric aidb.metric_definitions;
    side text;
    operand text;
    tokens text[];
    expression text;
BEGIN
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
        tokens := aidb.sql_tokens(spec #>> '{kind, derived, expr}');
        FOR i IN 1 .. cardinality(tokens) LOOP
            IF tokens[i] LIKE '{%}' THEN
                operand := btrim(tokens[i], '{}');
                metric.operands := metric.operands || operand;
                tokens[i] := format('(NULL::%s)', aidb.operand_type('kind.derived.expr', operand, metric.name));
            ELSIF tokens[i] = '/' AND tokens[i - 1] <> '|' AND array_to_string(tokens[i + 1:], '') !~ '^\s*[)]' THEN
                tokens[i] := ' * 1::numeric /';
            END IF;
        END LOOP;
        IF metric.operands = '{}' THEN
            PERFORM aidb.spec_fault('kind.derived.expr', 'names no measure', 'Write each in braces, as in {orders.revenue}.');
        END IF;
        expression := aidb.bracketed('kind.derived.expr', array_to_string(tokens, ''));
        PERFORM aidb.analyze_query('kind.derived.expr', 'SELECT ' || expression);
        metric.sql_type := aidb.expression_type('kind.derived.expr', 'SELECT WHERE', expression);
    END IF;
    RETURN metric;
END
$$;

-- Compiles these metrics again, and all that are made of them.
CREATE OR REPLACE FUNCTION aidb.update_metrics_above(names text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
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
        UPDATE aidb.metric_definitions
        SET models = ARRAY(SELECT DISTINCT split_part(below, '.', 1) FROM unnest(aidb.operands_below(operands)) AS below WHERE below LIKE '%.%')
        WHERE name = metric;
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

REVOKE ALL ON FUNCTION aidb.operand_type, aidb.operands_below, aidb.compile_metric, aidb.update_metrics_above, aidb.create_metric, aidb.delete_metric
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION aidb.operand_type, aidb.operands_below, aidb.compile_metric, aidb.update_metrics_above, aidb.create_metric, aidb.delete_metric
TO aidb_admins;
