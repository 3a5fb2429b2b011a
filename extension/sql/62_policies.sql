
-- Setting and showing policies. The files 61_policy_store.* keep them.

-- anycompatible lets a value be written as 60 or as '60'.
CREATE OR REPLACE FUNCTION aidb.set_policy(role text, setting text, value anycompatible) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    holder regrole := (SELECT oid FROM pg_roles WHERE rolname::text = role);
    known aidb.policy_settings := (SELECT listed FROM aidb.policy_settings AS listed WHERE name = setting);
BEGIN
    IF holder IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('role "%s" does not exist', role);
    ELSIF known.name IS NULL THEN
        RAISE undefined_object USING
            MESSAGE = format('"%s" is not a policy setting', setting),
            HINT = format('Choose from %s.', (SELECT string_agg(name, ', ') FROM aidb.policy_settings));
    END IF;
    PERFORM aidb_private.store_policy(holder, setting, CASE WHEN value IS NOT NULL THEN aidb_private.checked_policy(known, value::text) END);
END
$$;
COMMENT ON FUNCTION aidb.set_policy IS 'Sets one setting of a role''s policy; null resets it';

-- pg_has_role would not do: it is true for every superuser.
CREATE OR REPLACE VIEW aidb.agents AS
    WITH RECURSIVE memberships AS (
        -- From PostgreSQL 16 on, a role's creator is its member in name only.
        SELECT roleid, member FROM pg_auth_members AS granted WHERE NOT to_jsonb(granted) @> '{"inherit_option": false, "set_option": false}'
    ), members AS (
        SELECT member FROM memberships WHERE roleid = to_regrole('aidb_users')
        UNION
        SELECT below.member FROM memberships AS below JOIN members ON below.roleid = members.member
    ), entries AS MATERIALIZED (
        TABLE aidb.policy_entries
    )
    SELECT rolname::text AS role, rolcanlogin AS can_login, applied.*
    FROM members JOIN pg_roles ON oid = member,
    jsonb_to_record((SELECT jsonb_object_agg(name, value ORDER BY rank) FROM entries WHERE holder IN (0, member))) AS applied (
        tools text, call_timeout text, max_rows text, max_result_bytes text, reply_budget text,
        max_rows_changed text, allow_ddl text, confirm_changes text,
        calls_per_minute text, allowed_addresses text, log_calls text, log_sql text, ddl_lock_timeout text, export_max_bytes text);
COMMENT ON VIEW aidb.agents IS 'The members of aidb_users, each with the policy that applies to it in this database';
