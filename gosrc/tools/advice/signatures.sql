-- The arguments that the built-in functions named $3 take, and the signatures of others that the caller may run.
SELECT json_build_object(
    'builtin', json_agg(arguments ORDER BY arguments) FILTER (WHERE nspname = 'pg_catalog'),
    'others', json_agg(signature ORDER BY signature) FILTER (WHERE nspname <> 'pg_catalog'))
FROM routine, concat('(', oidvectortypes(proargtypes), ')') AS arguments
WHERE proname = $3::name
