
-- Without the library, a policy is a row. It must stay with its role through a rename and through a dump.
-- A name does not survive the one, nor an OID the other, and one missing role would fail the restore of a whole regrole column.
-- So each row has an anchor: a row security policy for that role, on an empty table. Postgres renames and dumps those one by one.
CREATE TABLE IF NOT EXISTS aidb.policy_anchors ();
CREATE TABLE IF NOT EXISTS aidb.policy_definitions (
    anchor name NOT NULL,
    role_name name NOT NULL,
    role_oid oid NOT NULL,
    -- This table's OID at the time. After a restore it has another, and role_oid means nothing.
    stored_in oid NOT NULL,
    settings jsonb NOT NULL
);

-- An anchor is lost when its role is missing at a restore, and by DROP OWNED.
-- A row is lost by a restore without data. Its role may then do nothing, until it is given a policy again.
CREATE OR REPLACE VIEW aidb.held_policies AS
    SELECT coalesce(
               polroles[1],
               CASE WHEN stored_in = stored.tableoid THEN to_regrole(quote_ident(pg_get_userbyid(role_oid)))::oid END,
               to_regrole(quote_ident(role_name))::oid) AS holder,
           coalesce(anchor, polname) AS anchor, polname IS NOT NULL AS is_anchored,
           coalesce(settings, '{"tools": "", "max_rows_changed": "0", "allow_ddl": "off"}') AS settings
    FROM aidb.policy_definitions AS stored
    FULL JOIN (SELECT polname, polroles FROM pg_policy WHERE polrelid = 'aidb.policy_anchors'::regclass::oid) AS anchors ON polname = anchor;

-- If somebody forces row security on the table, this fails where it would have found no policy.
CREATE OR REPLACE FUNCTION aidb_private.held_policy() RETURNS jsonb
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
    SELECT settings FROM aidb.held_policies WHERE holder = to_regrole(quote_ident(session_user))::oid ORDER BY is_anchored DESC LIMIT 1
$$;

-- Every login reads this, so it looks at the anchors only if it must. Programs of other releases read it too: keep its shape.
CREATE OR REPLACE VIEW aidb.own_policy AS SELECT coalesce(
    (SELECT settings FROM aidb.policy_definitions WHERE role_name = session_user AND role_oid = to_regrole(quote_ident(session_user))::oid),
    aidb_private.held_policy()) AS settings;

CREATE OR REPLACE VIEW aidb.policy_entries (holder, rank, name, value) AS
    SELECT 0::oid, 0, name, default_value FROM aidb.policy_settings
    UNION ALL
    SELECT holder, 1, key, value FROM aidb.held_policies, jsonb_each_text(settings);

-- A null setting stands for all.
CREATE OR REPLACE FUNCTION aidb_private.store_policy(holder regrole, setting text, value text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    held aidb.held_policies;
    wanted jsonb;
BEGIN
    LOCK TABLE aidb.policy_definitions IN SHARE ROW EXCLUSIVE MODE;
    SELECT * INTO held FROM aidb.held_policies AS own WHERE own.holder = store_policy.holder::oid ORDER BY is_anchored DESC;
    DELETE FROM aidb.policy_definitions WHERE anchor IN (SELECT anchor FROM aidb.held_policies AS own WHERE own.holder = store_policy.holder::oid);
    IF setting IS NOT NULL THEN
        wanted := nullif(jsonb_strip_nulls(coalesce(held.settings, '{}') || jsonb_build_object(setting, value)), '{}');
    END IF;

    held.anchor := coalesce(held.anchor, gen_random_uuid()::text);
    IF wanted IS NOT NULL THEN
        INSERT INTO aidb.policy_definitions VALUES (held.anchor, pg_get_userbyid(holder), holder, 'aidb.policy_definitions'::regclass, wanted);
    END IF;
    IF wanted IS NOT NULL AND held.is_anchored IS NOT TRUE THEN
        EXECUTE format('CREATE POLICY %I ON aidb.policy_anchors TO %s', held.anchor, holder);
    ELSIF wanted IS NULL AND held.is_anchored THEN
        EXECUTE format('DROP POLICY %I ON aidb.policy_anchors', held.anchor);
    END IF;
END
$$;
