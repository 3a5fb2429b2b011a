-- Every definition, in the form that apply reads.
-- $1 names the schemas to leave out.
WITH RECURSIVE excluded_models AS (
    SELECT name FROM aidb.located_models WHERE (parse_ident(source))[1] = ANY ($1::name[])
    UNION
    -- Those that name a dimension of one.
    SELECT model.name FROM aidb.model_definitions AS model JOIN excluded_models ON outline -> 'references' ? excluded_models.name
), definitions (kind, name, spec, compiled, excluded, problem) AS (
    SELECT 'tool', name,
        CASE tool_type WHEN 'function' THEN jsonb_build_object('name', name, 'function', source) ELSE jsonb_strip_nulls(jsonb_build_object(
            'name', name, 'description', description, 'sql_statement', source, 'read_only', read_only,
            'params', (
                SELECT jsonb_agg(jsonb_build_object(
                    'name', param -> 'name', 'type', regexp_replace(param ->> 'type', '^pg_catalog[.]', ''),
                    'description', param -> 'description', 'default_value', param -> 'default',
                    'required', CASE WHEN NOT param ? 'default' THEN nullif(param -> 'required', 'true') END) ORDER BY position)
                FROM jsonb_array_elements(params) WITH ORDINALITY AS declared (param, position))))
        END,
        tool::text,
        -- The schemas of its function and of its parameters' types, which apply resolves.
        EXISTS (SELECT FROM unnest($1::name[]) AS schema
                WHERE tool_type = 'function' AND statement ^@ format('%I.', schema)
                   OR EXISTS (SELECT FROM jsonb_array_elements(params) AS param WHERE param ->> 'type' ^@ format('%I.', schema))),
        CASE WHEN tool_type = 'function' THEN (
            SELECT 'its function was dropped or renamed'
            WHERE NOT EXISTS (SELECT FROM pg_proc WHERE proname = (parse_ident(statement))[2]::name AND oid::regprocedure::text = source))
        END
    FROM aidb.tool_definitions AS tool
    UNION ALL
    SELECT 'note', source,
        jsonb_strip_nulls(jsonb_build_object(
            'relation', source, 'wiki', wiki, 'examples', nullif(examples, '{}'), 'required_filters', nullif(required_filters, '{}'),
            'columns', nullif(columns, '{}'))),
        NULL, (parse_ident(source))[1] = ANY ($1::name[]), NULL
    FROM aidb.located_notes, coalesce((pg_identify_object('pg_class'::regclass, relation, 0)).identity, written) AS source
    UNION ALL
    -- The table may have been renamed since the spec was written.
    SELECT 'model', name, spec || jsonb_build_object('source', source), (outline -> 'types')::text, name IN (TABLE excluded_models), NULL
    FROM aidb.located_models
    UNION ALL
    SELECT 'metric', name, spec, NULL, metric.models && ARRAY(TABLE excluded_models),
        CASE WHEN NOT metric.models <@ ARRAY(SELECT name FROM aidb.model_definitions) THEN 'one of its models is gone' END
    FROM aidb.metric_definitions AS metric
)
SELECT json_agg(json_build_object('kind', kind, 'name', name, 'json', spec::text, 'compiled', compiled, 'problem', problem) ORDER BY name COLLATE "C")
FROM definitions
WHERE excluded IS NOT TRUE
