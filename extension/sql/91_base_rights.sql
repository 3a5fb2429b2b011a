
-- Every object starts with no rights but its owner's, whatever default privileges gave it,
-- and administrators may run every function. The files that follow grant the rest.
DO $$
DECLARE
    command text;
BEGIN
    FOR command IN
        SELECT DISTINCT format('REVOKE ALL ON %s %s FROM %s CASCADE', kind, target, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM aidb_private.objects(), aclexplode(acl) WHERE grantee <> owner
    LOOP
        EXECUTE command;
    END LOOP;
    EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO aidb_admins', (SELECT string_agg(target, ', ') FROM aidb_private.objects() WHERE kind = 'ROUTINE'));

    -- Installing must not break a backup that the database's owner makes. pg_dump
    -- reads the tables that an extension names, and with no extension all of them.
    EXECUTE format('GRANT SELECT ON %s TO pg_database_owner', array_to_string(coalesce(
        (SELECT extconfig FROM pg_extension WHERE extname = 'mcp_endpoint'),
        ARRAY(SELECT oid FROM pg_class WHERE relnamespace = 'aidb'::regnamespace AND relkind IN ('r', 'S')))::regclass[], ', '));
END
$$;
