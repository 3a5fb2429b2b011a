
-- No grant keeps out a member of pg_write_all_data, and whoever writes a tool or a model gains the rights of its callers.
-- So a write needs a grant on the table itself. Only the owner writes a policy, as set_policy does.
CREATE OR REPLACE FUNCTION aidb_private.guard_definitions() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT (SELECT pg_has_role(relowner, 'USAGE') OR relname <> 'policy_definitions' AND EXISTS (
                SELECT FROM aclexplode(relacl) WHERE privilege_type = TG_OP AND (grantee = 0 OR pg_has_role(grantee, 'USAGE')))
            FROM pg_class WHERE oid = TG_RELID)
    THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied for table %s', TG_TABLE_NAME), HINT = 'A member of aidb_admins can call the functions in schema aidb.';
    END IF;
    RETURN NULL;
END
$$;

DO $$
DECLARE
    target text;
BEGIN
    FOR target IN SELECT ours.target FROM aidb_private.objects() AS ours WHERE kind = 'TABLE' AND name ~ '^(tool|model|metric|note|policy)_definitions$' LOOP
        EXECUTE format('CREATE OR REPLACE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s EXECUTE FUNCTION aidb_private.guard_definitions()', target);
    END LOOP;
END
$$;
