-- $1 names the models whose members are wanted, and is null for all.
SELECT name, state, relation, outline, CASE WHEN $1::text[] IS NULL OR name = ANY ($1) THEN members END,
       CASE WHEN state = 'readable' AND NOT has_table_privilege(relation, 'SELECT') THEN (
           SELECT json_agg(attname) FROM pg_attribute
           WHERE attrelid = relation AND attnum > 0 AND NOT has_column_privilege(attrelid, attnum, 'SELECT')) END,
       state = 'readable' AND row_security_active(relation)
FROM aidb.compiled_models
