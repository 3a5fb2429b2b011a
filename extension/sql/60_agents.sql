
-- Making and dropping agents. Everything here runs with its caller's rights.

CREATE OR REPLACE FUNCTION aidb_private.hmac_sha256(key bytea, message bytea) RETURNS bytea
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    padded bit(512) := ('x' || encode(key, 'hex'))::bit(512);
    inner_key bytea := substr(bit_send(padded # ('x' || repeat('36', 64))::bit(512)), 5);
    outer_key bytea := substr(bit_send(padded # ('x' || repeat('5c', 64))::bit(512)), 5);
BEGIN
    RETURN sha256(outer_key || sha256(inner_key || message));
END
$$;

-- What Postgres stores for an ASCII password of up to 64 bytes (RFC 5802). A
-- password inside CREATE ROLE could reach the log and pg_stat_statements.
CREATE OR REPLACE FUNCTION aidb_private.scram_secret(password bytea) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    salt bytea := uuid_send(gen_random_uuid());
    block bytea := salt || int4send(1);
    total bit(256) := 0::bit(256);
BEGIN
    FOR round IN 1..4096 LOOP
        block := aidb_private.hmac_sha256(password, block);
        total := total # ('x' || encode(block, 'hex'))::bit(256);
    END LOOP;
    block := substr(bit_send(total), 5);
    RETURN format('SCRAM-SHA-256$4096:%s$%s:%s', encode(salt, 'base64'),
        encode(sha256(aidb_private.hmac_sha256(block, 'Client Key')), 'base64'), encode(aidb_private.hmac_sha256(block, 'Server Key'), 'base64'));
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.grant_schema(agent text, schema text, writes boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    namespace oid := (SELECT oid FROM pg_namespace WHERE nspname::text = schema);
    on_tables text := CASE WHEN writes THEN 'SELECT, INSERT, UPDATE, DELETE' ELSE 'SELECT' END;
    maker regrole;
BEGIN
    IF namespace IS NULL THEN
        RAISE invalid_schema_name USING MESSAGE = format('schema "%s" does not exist', schema);
    ELSIF schema IN ('aidb', 'aidb_private', 'information_schema') OR starts_with(schema, 'pg_') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot open schema "%s" to an agent', schema),
            DETAIL = 'Agents can already read what they need there. The rest holds secrets, or decides what other roles run.';
    END IF;

    EXECUTE format('GRANT USAGE ON SCHEMA %I TO %I', schema, agent);
    EXECUTE format('GRANT %s ON ALL TABLES IN SCHEMA %I TO %I', on_tables, schema, agent);
    IF writes THEN
        EXECUTE format('GRANT USAGE ON ALL SEQUENCES IN SCHEMA %I TO %I', schema, agent);
    END IF;

    -- Default privileges are kept for each role that creates, so they go to all who are likely to.
    FOR maker IN
        SELECT CASE nspowner WHEN 'pg_database_owner'::regrole THEN datdba ELSE nspowner END
        FROM pg_namespace, pg_database WHERE pg_namespace.oid = namespace AND datname = current_database()
        UNION SELECT relowner FROM pg_class WHERE relnamespace = namespace
        UNION SELECT oid FROM pg_roles WHERE rolname = current_user
    LOOP
        EXECUTE format('ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %I GRANT %s ON TABLES TO %I', maker, schema, on_tables, agent);
        IF writes THEN
            EXECUTE format('ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %I GRANT USAGE ON SEQUENCES TO %I', maker, schema, agent);
        END IF;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION aidb.create_agent(
    name text, read text[] DEFAULT '{}', write text[] DEFAULT '{}', tools text DEFAULT NULL, oauth boolean DEFAULT false,
    OUT role text, OUT password text, OUT "authorization" text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    has_library boolean := EXISTS (SELECT FROM pg_extension WHERE extname = 'mcp_endpoint');
    policy record;
BEGIN
    IF coalesce(octet_length(name), 0) NOT BETWEEN 1 AND 63 OR strpos(name, ':') > 0 THEN
        RAISE invalid_name USING
            MESSAGE = format('invalid agent name "%s"', name),
            HINT = 'A name has 1 to 63 bytes. It cannot hold a colon, which ends the name in an Authorization header.';
    ELSIF tools !~ '^[A-Za-z0-9_*, \t\r\n-]*$' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid list of tools "%s"', tools), HINT = 'Separate names with commas, as in ''query, find_*''.';
    ELSIF NOT has_library AND (oauth OR tools IS NOT NULL) THEN
        RAISE feature_not_supported USING
            MESSAGE = 'tools and oauth need the extension''s library', HINT = 'Pass --tools to mcp-endpoint instead.';
    ELSIF oauth AND NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        -- Any other creator would become a member of aidb_oauth, and so lose its own password login.
        RAISE insufficient_privilege USING MESSAGE = 'only a superuser may create an agent with oauth';
    END IF;

    role := name;
    IF oauth THEN
        EXECUTE format('CREATE ROLE %I LOGIN IN ROLE aidb_users, aidb_oauth', name);
    ELSE
        password := replace(gen_random_uuid()::text, '-', '');
        "authorization" := 'Basic ' || replace(encode(convert_to(name || ':' || password, getdatabaseencoding()), 'base64'), E'\n', '');
        EXECUTE format('CREATE ROLE %I LOGIN PASSWORD %L IN ROLE aidb_users', name, aidb_private.scram_secret(password::bytea));
    END IF;
    PERFORM aidb_private.grant_schema(name, schema, false) FROM unnest(read) AS schema;
    PERFORM aidb_private.grant_schema(name, schema, true) FROM unnest(write) AS schema;

    IF NOT has_library THEN
        RAISE WARNING 'agent "%" has its grants but no policy, which needs the extension''s library', name
            USING HINT = 'Pass limits such as --max-rows-changed to mcp-endpoint instead.';
        RETURN;
    END IF;
    tools := coalesce(tools, CASE WHEN cardinality(write) > 0
        THEN 'catalog, semantic, schema, query, diagnostics, transactions, execute_sql'
        ELSE 'catalog, semantic, schema, query, explain_query, top_queries, suggest_indexes, database_health' END);
    FOR policy IN
        VALUES ('tools', tools), ('reply_budget', '40kB'), ('max_rows_changed', '1000'), ('allow_ddl', 'off'), ('log_calls', 'writes')
    LOOP
        EXECUTE format('ALTER ROLE %I SET edb.endpoints_mcp_%s = %L', name, policy.column1, policy.column2);
    END LOOP;
END
$$;
COMMENT ON FUNCTION aidb.create_agent IS 'Makes a role that may read or write these schemas, with a careful policy, and returns its credentials';

CREATE OR REPLACE FUNCTION aidb.drop_agent(name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    agent oid := (
        SELECT DISTINCT member FROM pg_auth_members JOIN pg_roles ON pg_roles.oid = member
        WHERE roleid = 'aidb_users'::regrole AND rolname::text = name AND NOT rolsuper);
    owned text;
BEGIN
    IF agent IS NULL THEN
        RAISE undefined_object USING
            MESSAGE = format('agent "%s" does not exist', name), DETAIL = 'An agent is a direct member of aidb_users, and no superuser.';
    END IF;

    -- DROP OWNED would drop these. Nor are they handed to the caller: a view, rule or function of the agent's would gain its rights.
    SELECT string_agg(pg_describe_object(classid, objid, objsubid), ', ' ORDER BY objid) INTO owned FROM pg_shdepend
    WHERE refclassid = 'pg_authid'::regclass AND refobjid = agent AND deptype = 'o' AND classid <> 'pg_default_acl'::regclass
      AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database());
    IF owned IS NOT NULL THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = format('agent "%s" still owns %s', name, owned),
            HINT = format('Drop them, or keep them with REASSIGN OWNED BY %I TO a role that has few rights.', name);
    END IF;

    IF NOT pg_has_role(agent, 'USAGE') THEN
        EXECUTE format('GRANT %I TO CURRENT_USER', name); -- DROP OWNED asks for that.
    END IF;
    EXECUTE format('DROP OWNED BY %I', name);
    EXECUTE format('DROP ROLE %I', name);
END
$$;
COMMENT ON FUNCTION aidb.drop_agent IS 'Takes back an agent''s grants and drops its role; it drops no table';
