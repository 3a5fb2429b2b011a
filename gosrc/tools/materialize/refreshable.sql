-- What the name $1 may mean, first, and then what else the caller could refresh.
SELECT json_agg(candidate ORDER BY matches DESC, qualified)
FROM (
    SELECT nspname AS schema, relname AS name, format('%I.%I', nspname, relname) AS qualified, matches
    FROM pg_class
    JOIN pg_namespace ON pg_namespace.oid = relnamespace,
    LATERAL (SELECT parse_ident($1) IN (ARRAY[relname::text], ARRAY[nspname::text, relname::text]) AS matches) AS given
    WHERE (relkind = 'm' OR relkind = 'r' AND nspname = 'materialized')
      AND has_schema_privilege(relnamespace, 'USAGE')
      AND (matches OR pg_get_userbyid(relowner) = current_user)
    ORDER BY matches DESC
    LIMIT 1000
) AS candidate
