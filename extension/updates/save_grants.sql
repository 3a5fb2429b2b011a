
-- An update runs the install's GRANTs and REVOKEs again, which would undo those
-- of the database's administrator. This file opens every update, and
-- restore_grants.sql ends it.

CREATE TEMP VIEW aidb_grants AS
    SELECT classoid, objoid, target, acl, initprivs
    FROM (
        SELECT tableoid, oid, 'TABLE ' || oid::regclass, relacl FROM pg_class WHERE relnamespace = 'aidb'::regnamespace
        UNION ALL
        SELECT tableoid, oid, 'ROUTINE ' || oid::regprocedure, proacl FROM pg_proc WHERE pronamespace = 'aidb'::regnamespace
    ) AS objects (classoid, objoid, target, acl)
    LEFT JOIN (SELECT * FROM pg_init_privs WHERE objsubid = 0) AS initial USING (classoid, objoid)
    WHERE acl IS NOT NULL;

CREATE TEMP TABLE aidb_grants_before AS TABLE pg_temp.aidb_grants;
