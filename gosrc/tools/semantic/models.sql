SELECT name, state, relation, outline, CASE WHEN $1 OR name = ANY ($2) THEN members END
FROM aidb.compiled_models
