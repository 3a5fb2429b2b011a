-- Everything about our schemas and the extension, that does not depend on OIDs.
WITH relations AS (
    SELECT tableoid, * FROM pg_class WHERE relnamespace = ANY ('{aidb, aidb_private}'::regnamespace[])
), objects (classid, objid, acl) AS (
    SELECT tableoid, oid, relacl FROM relations
    UNION ALL SELECT tableoid, oid, proacl FROM pg_proc WHERE pronamespace = ANY ('{aidb, aidb_private}'::regnamespace[])
    UNION ALL SELECT tableoid, oid, typacl FROM pg_type WHERE typnamespace = 'aidb'::regnamespace
    UNION ALL SELECT tableoid, oid, nspacl FROM pg_namespace WHERE nspname IN ('aidb', 'aidb_private', 'materialized')
)
SELECT concat_ws(' ', pg_describe_object(classid, objid, 0),
    'privileges', ARRAY(SELECT unnest(acl)::text ORDER BY 1),
    'at first', ARRAY(SELECT unnest(initprivs)::text FROM pg_init_privs WHERE (classoid, objoid) = (classid, objid) ORDER BY 1),
    'comment', (SELECT description FROM pg_description WHERE (classoid, objoid, objsubid) = (classid, objid, 0)))
FROM objects
UNION ALL
SELECT 'member ' || pg_describe_object(classid, objid, 0) FROM pg_depend
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'mcp_endpoint')
UNION ALL
SELECT concat_ws(' ', 'dump', config::regclass, filter)
FROM pg_extension, unnest(extconfig, extcondition) AS dumped (config, filter)
UNION ALL
SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = ANY ('{aidb, aidb_private}'::regnamespace[]) AND prokind <> 'a'
UNION ALL
SELECT concat_ws(' ', relname, relkind, relpersistence, relrowsecurity, reloptions, pg_get_viewdef(oid), pg_get_indexdef(oid))
FROM relations
UNION ALL
SELECT concat_ws(' ', relname, 'column', rank() OVER (PARTITION BY attrelid ORDER BY attnum), attname, format_type(atttypid, atttypmod),
    attcollation::regcollation, attnotnull, attacl, pg_get_expr(adbin, adrelid), col_description(attrelid, attnum))
FROM relations JOIN pg_attribute ON attrelid = relations.oid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE attnum > 0 AND NOT attisdropped
UNION ALL
SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid)) FROM pg_constraint WHERE connamespace = 'aidb'::regnamespace
UNION ALL
SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM relations) AND NOT tgisinternal
UNION ALL
SELECT policy::text FROM pg_policies AS policy WHERE schemaname = 'aidb'
