-- For each expression of a model, a statement that parses only while its names resolve.
-- A reference to another model is that model's business, so a null stands in for it.
SELECT 'model', name, format('SELECT %s FROM %s AS %s', regexp_replace(expression #>> '{}', '[{]\w+[.]\w+[}]', 'NULL', 'g'), relation, outline ->> 'alias')
FROM aidb.compiled_models, LATERAL (
    SELECT '1'::jsonb
    UNION SELECT jsonb_path_query(members, '$.*[*].sql ? (@ != null)')
    UNION SELECT jsonb_path_query(outline, '$.primary_key[*]')) AS expressions (expression)
WHERE state = 'readable'
UNION ALL
SELECT 'model', model.name, format('SELECT FROM %s AS this, %s AS %s WHERE %s', model.relation, target.relation, target.outline ->> 'alias', link ->> 'on')
FROM aidb.compiled_models AS model, jsonb_array_elements(model.outline -> 'relationships') AS link, aidb.compiled_models AS target
WHERE target.name = link ->> 'target' AND target.state = 'readable'
