
-- Makes the administrator's GRANTs and REVOKEs again. They are the difference from what the extension
-- first granted or, with no extension, from what this update has just granted. Objects are matched
-- by name, so a step may drop one that is then made anew.
DO $$
DECLARE
    object record;
    change record;
BEGIN
    FOR object IN
        SELECT after.*, before.owner AS old_owner, before.acl AS wanted, coalesce(before.initprivs, after.acl) AS standard
        FROM pg_temp.saved_grants AS before JOIN aidb_private.objects() AS after USING (name, kind)
        WHERE before.acl <> coalesce(before.initprivs, after.acl)
    LOOP
        FOR change IN
            WITH wanted AS (SELECT grantee, privilege_type, is_grantable FROM aclexplode(object.wanted)),
                 standard AS (SELECT grantee, privilege_type, is_grantable FROM aclexplode(object.standard)),
                 -- An extension records the rights that default privileges gave, so any beyond those were meant.
                 unmeant AS (SELECT grantee, privilege_type FROM pg_temp.unmeant_grants WHERE (name, kind) = (object.name, object.kind) AND object.initprivs IS NULL)
            SELECT * FROM (
                SELECT 'REVOKE %s ON %s %s FROM %s' AS command, * FROM (TABLE standard EXCEPT TABLE wanted) AS revoked
                UNION ALL
                SELECT 'GRANT %s ON %s %s TO %s' || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END, *
                FROM (TABLE wanted EXCEPT TABLE standard) AS granted WHERE (grantee, privilege_type) NOT IN (TABLE unmeant)
            ) AS changes WHERE grantee NOT IN (object.owner, object.old_owner) ORDER BY command DESC
        LOOP
            EXECUTE format(change.command, change.privilege_type, object.kind, object.target,
                CASE change.grantee WHEN 0 THEN 'PUBLIC' ELSE change.grantee::regrole::text END);
        END LOOP;

        -- Postgres has now recorded these as the extension's own, which pg_dump leaves out and DROP ROLE stops at.
        IF object.initprivs IS NOT NULL THEN
            UPDATE pg_init_privs SET initprivs = object.initprivs WHERE (classoid, objoid, objsubid) = (object.classoid, object.objoid, 0);
            DELETE FROM pg_shdepend
            WHERE (classid, objid, objsubid, deptype) = (object.classoid, object.objoid, 0, 'i')
              AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
              AND refobjid NOT IN (SELECT grantee FROM aclexplode(object.initprivs));
        END IF;
    END LOOP;

    FOR change IN
        SELECT DISTINCT grantee FROM (
            SELECT name, kind, grantee, privilege_type FROM pg_temp.saved_grants JOIN aidb_private.objects() USING (name, kind), aclexplode(saved_grants.acl)
            INTERSECT TABLE pg_temp.unmeant_grants
            EXCEPT SELECT name, kind, grantee, privilege_type FROM aidb_private.objects(), aclexplode(acl)) AS taken
    LOOP
        RAISE WARNING '% lost the rights in schema aidb that default privileges had given it', coalesce(nullif(change.grantee, 0)::regrole::text, 'PUBLIC');
    END LOOP;
END
$$;

DROP TABLE pg_temp.saved_grants, pg_temp.unmeant_grants;
