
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

CREATE OR REPLACE FUNCTION aidb.create_agent(
    name text, read text[] DEFAULT '{}', write text[] DEFAULT '{}', tools text DEFAULT NULL, oauth boolean DEFAULT false,
    hide text[] DEFAULT '{}', later_tables boolean DEFAULT false, ddl boolean DEFAULT false,
    OUT role text, OUT password text, OUT "authorization" text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The library lets a token in without a password. "mcp-endpoint serve" takes one from a file.
    needs_password boolean := oauth IS NOT TRUE OR NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'mcp_endpoint');
    schema text;
BEGIN
    IF coalesce(octet_length(name), 0) NOT BETWEEN 1 AND 63 OR strpos(name, ':') > 0 THEN
        RAISE invalid_name USING
            MESSAGE = format('invalid agent name "%s"', name),
            HINT = 'A name has 1 to 63 bytes. It cannot hold a colon, which ends the name in an Authorization header.';
    ELSIF NOT needs_password AND NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        -- Any other creator would become a member of aidb_oauth, and so lose its own password login.
        RAISE insufficient_privilege USING MESSAGE = 'only a superuser may create an agent with oauth';
    END IF;

    role := name;
    IF needs_password THEN
        password := replace(gen_random_uuid()::text, '-', '');
    END IF;
    IF oauth IS NOT TRUE THEN
        "authorization" := 'Basic ' || replace(encode(convert_to(name || ':' || password, getdatabaseencoding()), 'base64'), E'\n', '');
    END IF;
    EXECUTE format('CREATE ROLE %I LOGIN %s IN ROLE aidb_users %s', name,
        -- Neon passes new roles on to its control plane, which refuses a password that is hashed already.
        'PASSWORD ' || quote_literal(CASE WHEN password IS NULL OR current_setting('neon.forward_ddl', true) = 'on' THEN password
                                          ELSE aidb_private.scram_secret(password::bytea) END),
        CASE WHEN oauth THEN ', aidb_oauth' END);

    PERFORM aidb.grant_agent(name, read, write, hide, later_tables);
    FOR schema IN SELECT unnest(write) WHERE ddl LOOP
        EXECUTE format('GRANT CREATE ON SCHEMA %I TO %I', schema, name);
    END LOOP;

    PERFORM aidb_private.store_policy(quote_ident(name)::regrole, NULL, NULL); -- An earlier role of this name may have left one.
    PERFORM aidb.set_policy(name, setting, value) FROM (VALUES
        ('tools', coalesce(tools, CASE WHEN cardinality(write) > 0 OR ddl
            THEN 'catalog, semantic, schema, query, diagnostics, transactions, execute_sql'
            ELSE 'catalog_read, semantic, schema, query, explain_query, top_queries, suggest_indexes, database_health' END)),
        ('reply_budget', '40kB'), ('export_max_bytes', '256MB'),
        ('max_rows_changed', '1000'), ('allow_ddl', (ddl IS TRUE)::text), ('log_calls', 'writes')
    ) AS careful (setting, value);
END
$$;
COMMENT ON FUNCTION aidb.create_agent IS 'Makes a role that may read or write these schemas, with a careful policy, and returns its credentials';

CREATE OR REPLACE FUNCTION aidb.drop_agent(name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    agent regrole := aidb_private.agent_named(name);
    owned text;
BEGIN
    -- DROP OWNED would drop these. Nor are they handed to the caller: a view, rule or function of the agent's would gain its rights.
    SELECT string_agg(pg_describe_object(classid, objid, objsubid), ', ' ORDER BY objid) INTO owned FROM pg_shdepend
    WHERE refclassid = 'pg_authid'::regclass AND refobjid = agent AND deptype = 'o' AND classid <> 'pg_default_acl'::regclass
      AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database());
    IF owned IS NOT NULL THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = format('agent "%s" still owns %s', name, owned),
            HINT = format('Drop them, or keep them with REASSIGN OWNED BY %I TO a role that has few rights.', name);
    END IF;

    PERFORM aidb_private.store_policy(agent, NULL, NULL);
    IF NOT pg_has_role(agent, 'USAGE') THEN
        -- DROP OWNED asks for this. Spelled as CURRENT_USER, it crashes Supabase's server before supautils 3.2.3.
        EXECUTE format('GRANT %I TO %I', name, current_user);
    END IF;
    EXECUTE format('DROP OWNED BY %I', name);
    EXECUTE format('DROP ROLE %I', name);
END
$$;
COMMENT ON FUNCTION aidb.drop_agent IS 'Takes back an agent''s grants and drops its role; it drops no table';
