
-- What agents can reach beside the grants that the rules give them.

CREATE OR REPLACE FUNCTION aidb.check_agents() RETURNS TABLE (role text, problem text, remedy text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH agents AS MATERIALIZED (
        SELECT pg_roles.*, oid::regrole AS agent FROM aidb.agents JOIN pg_roles ON rolname::text = role
    ), bypasses AS (
        SELECT * FROM aidb_private.bypasses() WHERE EXISTS (SELECT FROM aidb_private.secured_schemas())
    ), tables AS (
        SELECT agent, class.oid::regclass AS relation, class.*
        FROM agents, pg_class AS class
        WHERE (relrowsecurity OR class.oid IN (SELECT relation FROM bypasses)) AND NOT rolsuper AND has_schema_privilege(agent, relnamespace, 'USAGE')
          AND (has_any_column_privilege(agent, class.oid, 'SELECT, INSERT, UPDATE') OR has_table_privilege(agent, class.oid, 'DELETE, TRUNCATE'))
    ), functions AS (
        SELECT agent, proc.oid::regprocedure AS function, prosecdef, probin
        FROM agents, pg_proc AS proc
        WHERE (prosecdef OR probin = '$libdir/dblink') AND prorettype <> ALL ('{trigger, event_trigger}'::regtype[]) AND NOT rolsuper
          AND has_schema_privilege(agent, pronamespace, 'USAGE') AND has_function_privilege(agent, proc.oid, 'EXECUTE')
          AND pronamespace <> ALL ('{aidb, aidb_private}'::regnamespace[])
    ), findings (agent, problem, remedy) AS (
        SELECT agent, format('it can use %s, which %s round row security', relation, CASE WHEN is_certain THEN 'gets' ELSE 'calls a function that may get' END),
               format('REVOKE ALL ON %s FROM %s, and from PUBLIC and its groups', relation, agent)
               || CASE WHEN relkind = 'v' AND is_certain THEN ', or set security_invoker on this view and those below it' ELSE '' END
        FROM tables JOIN bypasses USING (relation)
        UNION ALL
        SELECT agent, format('it has %s on %s, which a rule or foreign key takes round row security', privilege, relation),
               format('REVOKE %s ON %s FROM %s, and from PUBLIC and its groups', privilege, relation, agent)
        FROM agents, aidb_private.write_bypasses() JOIN pg_class AS class ON class.oid = relation
        WHERE NOT rolsuper AND has_schema_privilege(agent, relnamespace, 'USAGE') AND CASE privilege
            WHEN 'DELETE' THEN has_table_privilege(agent, relation, privilege) ELSE has_any_column_privilege(agent, relation, privilege) END
        UNION ALL
        SELECT agent, format('it owns or may truncate %s, so row security does not hold it', relation),
               format('Give %s another owner, and REVOKE TRUNCATE on it', relation)
        FROM tables WHERE relrowsecurity AND (pg_has_role(agent, relowner, 'MEMBER') OR has_table_privilege(agent, relation, 'TRUNCATE'))
        UNION ALL
        SELECT agent, format('policy %I on %s trusts current_setting, which it can set', polname, relation), 'Test current_user or aidb.claims() instead'
        FROM tables JOIN pg_policy AS policy ON polrelid = relation AND relrowsecurity
        WHERE EXISTS (SELECT FROM unnest(polroles) AS bound WHERE bound = 0 OR pg_has_role(agent, bound, 'USAGE'))
          AND concat(pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid), (
              SELECT string_agg(concat(prosrc, pg_get_function_sqlbody(oid)), ' ')
              FROM pg_depend JOIN pg_proc ON (refclassid, refobjid) = (pg_proc.tableoid, oid)
              WHERE (classid, objid) = (policy.tableoid, policy.oid) AND pronamespace <> 'aidb'::regnamespace)) ~* 'current_setting'
        UNION ALL
        SELECT DISTINCT agent, format('default privileges give it later partitions and views in schema %s, which has row security', schema::regnamespace),
               'Drop them with ALTER DEFAULT PRIVILEGES ... REVOKE, or call aidb.grant_agent without later_tables'
        FROM agents, aidb_private.secured_schemas() AS schema, pg_default_acl, aclexplode(defaclacl)
        WHERE defaclobjtype = 'r' AND defaclnamespace IN (0, schema) AND grantee <> defaclrole AND NOT rolsuper
          AND (grantee = 0 OR pg_has_role(agent, grantee, 'USAGE')) AND has_schema_privilege(agent, schema, 'USAGE')
        UNION ALL
        SELECT agent, format('it may run %s, which is SECURITY DEFINER', function),
               format('Unless it is meant to, REVOKE EXECUTE ON ROUTINE %s FROM PUBLIC, %s', function, agent)
        FROM functions WHERE prosecdef
        UNION ALL
        SELECT DISTINCT agent, 'it may use dblink, whose connections no policy binds', 'Revoke EXECUTE on the functions of dblink from PUBLIC'
        FROM functions WHERE probin = '$libdir/dblink'
        UNION ALL
        SELECT agent, format('it can become role %s', other.oid::regrole), format('REVOKE %s FROM %s, or from the group that passes it on', other.oid::regrole, agent)
        FROM agents, pg_roles AS other
        WHERE other.oid <> agent AND other.rolname NOT IN ('aidb_users', 'aidb_oauth') AND NOT agents.rolsuper AND pg_has_role(agent, other.oid, 'MEMBER')
        UNION ALL
        SELECT agent, format('it has the attribute %s', attribute), format('ALTER ROLE %s NO%s', agent, attribute)
        FROM agents, LATERAL (VALUES ('SUPERUSER', rolsuper), ('BYPASSRLS', rolbypassrls), ('CREATEROLE', rolcreaterole), ('REPLICATION', rolreplication))
            AS attributes (attribute, is_held)
        WHERE is_held
    )
    SELECT pg_get_userbyid(agent)::text, problem, remedy FROM findings ORDER BY 1, 2
$$;
COMMENT ON FUNCTION aidb.check_agents IS 'The ways in which agents can reach more than their own rows and tables, each with a remedy';
