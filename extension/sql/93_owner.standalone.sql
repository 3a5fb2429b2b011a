
-- With no superuser at hand, the schema's owner is the first administrator.
DO $$
BEGIN
    IF NOT pg_has_role('aidb_admins', 'USAGE') THEN
        EXECUTE format('GRANT aidb_admins TO %I', current_user);
    END IF;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE WARNING 'role "%" is not a member of aidb_admins, and may not make itself one', current_user
        USING HINT = 'The role that made aidb_admins and aidb_users can grant them.';
END
$$;
