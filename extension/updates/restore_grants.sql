
-- Makes the administrator's GRANTs and REVOKEs again. They are the difference
-- from what the extension first granted or, with no extension, from what this
-- update has just granted.

DO $$
DECLARE
    object record;
    change record;
BEGIN
    FOR object IN
        SELECT classoid, objoid, after.target, after.initprivs, after.acl AS present,
               before.acl AS wanted, coalesce(before.initprivs, after.acl) AS standard
        FROM pg_temp.aidb_grants_before AS before JOIN pg_temp.aidb_grants AS after USING (classoid, objoid)
        WHERE before.acl <> coalesce(before.initprivs, after.acl)
    LOOP
        FOR change IN
            WITH wanted AS (SELECT grantee, privilege_type FROM aclexplode(object.wanted)),
                 standard AS (SELECT grantee, privilege_type FROM aclexplode(object.standard)),
                 present AS (SELECT grantee, privilege_type FROM aclexplode(object.present))
            SELECT 'REVOKE %s ON %s FROM %s' AS command, * FROM (TABLE standard EXCEPT TABLE wanted) AS revoked
            UNION ALL
            SELECT 'GRANT %s ON %s TO %s' || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END, lost.*
            FROM (TABLE wanted EXCEPT TABLE standard EXCEPT TABLE present) AS lost
            JOIN aclexplode(object.wanted) USING (grantee, privilege_type)
        LOOP
            EXECUTE format(change.command, change.privilege_type, object.target,
                CASE change.grantee WHEN 0 THEN 'PUBLIC' ELSE change.grantee::regrole::text END);
        END LOOP;

        -- Postgres has now recorded the administrator's changes as the extension's own, which pg_dump leaves out.
        IF object.initprivs IS NOT NULL THEN
            UPDATE pg_init_privs
            SET initprivs = object.standard || ARRAY(
                SELECT item FROM unnest(object.initprivs) AS item
                WHERE NOT EXISTS (SELECT FROM aclexplode(object.standard || object.wanted) AS known
                                  JOIN aclexplode(ARRAY[item]) AS added USING (grantee)))
            WHERE (classoid, objoid, objsubid) = (object.classoid, object.objoid, 0);
        END IF;
    END LOOP;
END
$$;

DROP TABLE pg_temp.aidb_grants_before;
DROP VIEW pg_temp.aidb_grants;
