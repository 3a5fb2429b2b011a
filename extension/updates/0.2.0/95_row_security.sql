
-- create_agent used to grant on all tables of a schema, and left default privileges that show where.
-- In a schema with row security those go, along with the grants that get round it.
DO $$
DECLARE
    opened record;
    relation regclass;
    revoked regclass[];
BEGIN
    FOR opened IN
        SELECT DISTINCT grantee::regrole AS agent, defaclnamespace::regnamespace AS schema
        FROM pg_default_acl, aclexplode(defaclacl)
        WHERE defaclobjtype = 'r' AND defaclnamespace IN (SELECT aidb_private.secured_schemas())
          AND pg_get_userbyid(grantee) IN (SELECT role FROM aidb.agents)
        GROUP BY oid, grantee, defaclnamespace
        HAVING array_agg(privilege_type ORDER BY privilege_type) IN ('{SELECT}', '{DELETE, INSERT, SELECT, UPDATE}') AND NOT bool_or(is_grantable)
    LOOP
        revoked := ARRAY(
            SELECT oid FROM aidb_private.bypasses() AS bypass JOIN pg_class ON oid = bypass.relation
            WHERE is_certain AND relnamespace = opened.schema AND relowner <> opened.agent AND pg_has_role(relowner, 'USAGE')
              AND opened.agent IN (SELECT grantee FROM aclexplode(relacl)) ORDER BY relname);
        FOREACH relation IN ARRAY revoked LOOP
            EXECUTE format('REVOKE ALL ON %s FROM %s CASCADE', relation, opened.agent);
        END LOOP;
        PERFORM aidb_private.drop_default_privileges(opened.agent, opened.schema);
        RAISE WARNING 'schema % has row security, so agent % lost its default privileges there, and its grants on: %',
            opened.schema, opened.agent, coalesce(nullif(array_to_string(revoked, ', '), ''), 'nothing')
            USING HINT = 'Call aidb.grant_agent after a migration. aidb.check_agents() lists what is left, such as what only another owner can revoke.';
        IF EXISTS (SELECT FROM pg_default_acl, aclexplode(defaclacl) WHERE defaclnamespace = opened.schema AND grantee = opened.agent) THEN
            RAISE WARNING 'agent % still has default privileges in schema %, which only the role that gave them can revoke', opened.agent, opened.schema;
        END IF;

        -- Postgres has recorded the rights that remain as an extension's own, which pg_dump would leave out.
        IF EXISTS (SELECT FROM pg_extension WHERE extname = 'mcp_endpoint') THEN
            revoked := ARRAY(SELECT unnest(revoked) EXCEPT SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e');
            DELETE FROM pg_init_privs WHERE classoid = 'pg_class'::regclass AND objoid = ANY (revoked);
            DELETE FROM pg_shdepend WHERE classid = 'pg_class'::regclass AND objid = ANY (revoked) AND deptype = 'i'
                AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database());
        END IF;
    END LOOP;
END
$$;
