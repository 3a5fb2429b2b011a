-- The arguments that the built-in functions named $3 take. Other schemas are left out: the schema tools list no functions.
SELECT json_agg(arguments ORDER BY arguments)
FROM pg_proc, concat('(', oidvectortypes(proargtypes), ')') AS arguments
WHERE proname = $3::name AND pronamespace = 'pg_catalog'::regnamespace
