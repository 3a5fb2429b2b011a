-- How to write the operator that the message $3 ends with, if a schema off the search path has it for those types.
-- A constant without a type fits either side. The message names a domain as the caller would write it.
, domain AS MATERIALIZED (
    SELECT typbasetype AS base, unnest(ARRAY[quote_ident(typname), oid::regtype::text]) AS written FROM pg_type WHERE typtype = 'd')
SELECT to_json(format('The operator is in schema %1$I, which is off your search path. Write OPERATOR(%1$I.%2$s) for %2$s.', nspname, oprname))
FROM pg_operator JOIN pg_namespace AS namespace ON namespace.oid = oprnamespace,
     unnest(ARRAY[nullif(oprleft, 0)::regtype::text, 'unknown'] || ARRAY(SELECT written FROM domain WHERE base = oprleft)) AS before,
     unnest(ARRAY[oprright::regtype::text, 'unknown'] || ARRAY(SELECT written FROM domain WHERE base = oprright)) AS after,
     concat_ws(' ', ':', before, oprname, after) AS ending
WHERE nspname <> ALL ($2) AND has_schema_privilege(namespace.oid, 'USAGE') AND right(replace($3, 'character varying', 'text'), length(ending)) = ending
ORDER BY nspname LIMIT 1
