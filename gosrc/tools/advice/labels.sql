-- The labels of the enum that the message $3 names. The statement must reach it through a visible column, or name it
-- and have the right to: Postgres reads a label before it checks any privilege.
SELECT (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = type.oid)
FROM pg_type AS type JOIN pg_namespace AS namespace ON namespace.oid = typnamespace
WHERE typtype = 'e'
  AND (strpos($3, ' ' || format_type(type.oid, NULL) || ':') > 0
       OR strpos($3, ' ' || quote_ident(typname) || ':') > 0 AND nspname = ANY ($2))
  AND (type.oid IN (SELECT unnest(layers) FROM named JOIN attribute ON attrelid = oid AND (whole OR granted))
       OR has_schema_privilege(typnamespace, 'USAGE') AND has_type_privilege(type.oid, 'USAGE')
          AND EXISTS (SELECT FROM mention WHERE bare = typname AND nspname = ANY (schemas)))
ORDER BY array_position($2, nspname)
LIMIT 1
