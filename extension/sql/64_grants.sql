
-- An agent's grants, relation by relation. Everything here runs with its caller's rights.

CREATE OR REPLACE FUNCTION aidb_private.agent_named(name text) RETURNS regrole
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    agent regrole := (
        SELECT DISTINCT member FROM pg_auth_members JOIN pg_roles ON pg_roles.oid = member JOIN aidb.agents ON role = rolname::text
        WHERE roleid = 'aidb_users'::regrole AND role = name AND NOT rolsuper);
BEGIN
    IF agent IS NULL THEN
        RAISE undefined_object USING
            MESSAGE = format('agent "%s" does not exist', name), DETAIL = 'An agent is a direct member of aidb_users, and no superuser.';
    END IF;
    RETURN agent;
END
$$;

-- Grants the use of a schema, and sets or drops the default privileges there.
CREATE OR REPLACE FUNCTION aidb_private.open_schema(agent regrole, schema text, writes boolean, later_tables boolean) RETURNS oid
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    namespace oid := (SELECT oid FROM pg_namespace WHERE nspname::text = schema);
    maker regrole;
BEGIN
    IF namespace IS NULL THEN
        RAISE invalid_schema_name USING MESSAGE = format('schema "%s" does not exist', schema);
    ELSIF schema IN ('aidb', 'aidb_private', 'information_schema') OR starts_with(schema, 'pg_') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot open schema "%s" to an agent', schema),
            DETAIL = 'Agents can already read what they need there. The rest holds secrets, or decides what other roles run.';
    ELSIF later_tables AND namespace IN (SELECT aidb_private.secured_schemas()) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot grant later_tables in schema "%s", which has row security', schema),
            DETAIL = 'A later partition or view would show the rows that it hides.',
            HINT = 'Leave later_tables out, and call aidb.grant_agent after each migration.';
    ELSIF has_schema_privilege(namespace, 'USAGE WITH GRANT OPTION') THEN
        EXECUTE format('GRANT USAGE ON SCHEMA %I TO %s', schema, agent);
    END IF;

    PERFORM aidb_private.drop_default_privileges(agent, namespace);
    -- Default privileges are kept for each role that creates, so they go to all who are likely to.
    FOR maker IN
        SELECT * FROM (
            SELECT CASE nspowner WHEN 'pg_database_owner'::regrole THEN datdba ELSE nspowner END
            FROM pg_namespace, pg_database WHERE pg_namespace.oid = namespace AND datname = current_database()
            UNION SELECT relowner FROM pg_class WHERE relnamespace = namespace
            UNION SELECT oid FROM pg_roles WHERE rolname = current_user
        ) AS likely (owner) WHERE later_tables AND owner <> agent AND pg_has_role(owner, 'USAGE')
    LOOP
        EXECUTE format('ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %I GRANT %s ON TABLES TO %s',
            maker, schema, CASE WHEN writes THEN 'SELECT, INSERT, UPDATE, DELETE' ELSE 'SELECT' END, agent);
        IF writes THEN
            EXECUTE format('ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %I GRANT USAGE ON SEQUENCES TO %s', maker, schema, agent);
        END IF;
    END LOOP;
    RETURN namespace;
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.drop_default_privileges(agent regrole, namespace regnamespace) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    maker regrole;
BEGIN
    FOR maker IN
        SELECT DISTINCT defaclrole FROM pg_default_acl, aclexplode(defaclacl)
        WHERE defaclnamespace = namespace AND grantee = agent AND pg_has_role(defaclrole, 'USAGE')
    LOOP
        EXECUTE format('ALTER DEFAULT PRIVILEGES FOR ROLE %1$s IN SCHEMA %2$s REVOKE ALL ON TABLES FROM %3$s;
                        ALTER DEFAULT PRIVILEGES FOR ROLE %1$s IN SCHEMA %2$s REVOKE ALL ON SEQUENCES FROM %3$s', maker, namespace, agent);
    END LOOP;
END
$$;

-- What the rules give on each relation of these schemas, with the reason where that is less than was asked for.
CREATE OR REPLACE FUNCTION aidb_private.planned_grants(agent regrole, readable oid[], writable oid[], hide text[])
RETURNS TABLE (relation regclass, revokes boolean, privileges text, reason text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH hidden AS (
        SELECT relation, bool_or(column_name IS NULL) AS is_whole, array_agg(column_name) AS columns, bool_or(is_named) AS is_named
        FROM aidb_private.hidden(hide) GROUP BY relation
    ), withheld AS (
        SELECT relation, array_agg(privilege ORDER BY privilege) AS writes FROM aidb_private.write_bypasses() WHERE writable <> '{}' GROUP BY relation
    )
    SELECT class.oid::regclass,
           allowed <> '{}' AND agent IN (SELECT grantee FROM aclexplode(relacl)
               UNION SELECT grantee FROM pg_attribute, aclexplode(attacl) WHERE attrelid = class.oid),
           (SELECT string_agg(privilege || CASE WHEN privilege = 'DELETE' OR columns IS NULL THEN '' ELSE visible END, ', ')
            FROM unnest(allowed) AS privilege WHERE obstacle IS NULL AND privilege = ANY (wanted) AND privilege <> ALL (coalesce(writes, '{}'))),
           CASE WHEN wanted = '{}' OR is_whole AND is_named THEN NULL
                WHEN obstacle IS NOT NULL THEN obstacle
                WHEN NOT allowed @> wanted THEN 'you may not grant it'
                WHEN writes && wanted THEN format('only %s, which a rule or foreign key would take round row security', array_to_string(writes, ' and ')) END
    FROM pg_class AS class
    LEFT JOIN hidden ON hidden.relation = class.oid
    LEFT JOIN withheld ON withheld.relation = class.oid
    LEFT JOIN aidb_private.bypasses() AS bypass ON bypass.relation = class.oid,
    LATERAL (SELECT
        CASE WHEN relkind = 'S' THEN CASE WHEN relnamespace = ANY (writable) THEN '{USAGE}' ELSE '{}' END
             WHEN relkind = 'm' OR relnamespace <> ALL (writable) THEN '{SELECT}'
             ELSE '{SELECT, INSERT, UPDATE, DELETE}' END::text[] AS wanted,
        CASE WHEN relkind = 'S' THEN ARRAY(SELECT 'USAGE' WHERE has_sequence_privilege(class.oid, 'USAGE WITH GRANT OPTION'))
             ELSE ARRAY(SELECT privilege FROM unnest('{SELECT, INSERT, UPDATE, DELETE}'::text[]) AS privilege
                        WHERE has_table_privilege(class.oid, privilege || ' WITH GRANT OPTION')) END AS allowed,
        (SELECT ' (' || string_agg(quote_ident(attname), ', ') || ')' FROM pg_attribute
         WHERE columns IS NOT NULL AND attrelid = class.oid AND attnum > 0 AND NOT attisdropped AND attname <> ALL (columns)) AS visible
        OFFSET 0) AS asked,
    LATERAL (SELECT CASE
        WHEN class.oid IN (SELECT inhrelid FROM pg_inherits) THEN 'a partition or inheritance child, which is reached through its parent'
        WHEN class.oid IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e') THEN 'an extension owns it'
        WHEN is_whole OR columns IS NOT NULL AND visible IS NULL THEN 'it shows what is hidden'
        WHEN is_certain THEN 'it would get round row security'
        WHEN NOT is_certain AND (hide <> '{}' OR EXISTS (SELECT FROM aidb_private.secured_schemas()))
            THEN 'it shows what a function reads with another role''s rights'
        WHEN NOT has_schema_privilege(agent, relnamespace, 'USAGE') THEN 'you may not grant the use of its schema'
        END AS obstacle OFFSET 0) AS ruled
    WHERE relnamespace = ANY (readable) AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND relowner <> agent
    ORDER BY relnamespace, relname
$$;

CREATE OR REPLACE FUNCTION aidb.grant_agent(
    name text, read text[] DEFAULT '{}', write text[] DEFAULT '{}', hide text[] DEFAULT '{}', later_tables boolean DEFAULT false)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    agent regrole := aidb_private.agent_named(name);
    readable oid[] := ARRAY(SELECT aidb_private.open_schema(agent, schema, false, later_tables) FROM unnest(read) AS schema);
    writable oid[] := ARRAY(SELECT aidb_private.open_schema(agent, schema, true, later_tables) FROM unnest(write) AS schema);
    commands text[];
    command text;
    skipped text;
    exposed text;
BEGIN
    WITH planned AS (SELECT * FROM aidb_private.planned_grants(agent, readable || writable, writable, hide))
    SELECT ARRAY(SELECT format('REVOKE ALL ON %s FROM %s CASCADE', relation, agent) FROM planned WHERE revokes)
           || ARRAY(SELECT format('GRANT %s ON %s TO %s', privileges, relation, agent) FROM planned WHERE privileges IS NOT NULL),
           string_agg(format('%s%s (%s)', array_to_string(names[:20], ', '), ' and ' || nullif(greatest(cardinality(names) - 20, 0), 0) || ' more', reason), '; ')
    INTO commands, skipped
    FROM (SELECT reason, array_agg(relation) AS names FROM planned WHERE reason IS NOT NULL GROUP BY reason ORDER BY reason) AS reasons;
    FOREACH command IN ARRAY commands LOOP
        EXECUTE command;
    END LOOP;

    SELECT string_agg(DISTINCT concat_ws('.', relation, quote_ident(column_name)), ', ') INTO exposed
    FROM aidb_private.hidden(hide) JOIN pg_class ON oid = relation
    WHERE has_schema_privilege(agent, relnamespace, 'USAGE')
      AND coalesce(has_column_privilege(agent, relation, column_name, 'SELECT'), has_any_column_privilege(agent, relation, 'SELECT'));
    IF exposed IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot hide %s from agent "%s", which may read that by another right', exposed, name),
            HINT = 'Revoke it from PUBLIC, from the agent''s groups and from the agent.';
    ELSIF later_tables AND EXISTS (SELECT FROM aidb_private.hidden(hide) JOIN pg_class ON oid = relation WHERE relkind = 'p') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'cannot grant later_tables, since a later partition would show what is hidden',
            HINT = 'Leave later_tables out, and call aidb.grant_agent after each migration.';
    ELSIF skipped IS NOT NULL THEN
        RAISE WARNING 'skipped for agent "%": %', name, skipped;
    END IF;
END
$$;
COMMENT ON FUNCTION aidb.grant_agent IS 'Makes an agent''s grants in these schemas what create_agent would give it now';
