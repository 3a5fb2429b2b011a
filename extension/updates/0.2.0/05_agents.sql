
-- It gains arguments.
DROP FUNCTION aidb.create_agent;

-- Default privileges that were dropped since still show. They reached every table but rollup_storage, which alone was stripped of them.
INSERT INTO pg_temp.unmeant_grants
SELECT name, kind, grantee, privilege_type FROM pg_temp.saved_grants, (
    SELECT grantee, privilege_type FROM pg_temp.saved_grants, aclexplode(acl)
    WHERE name IN ('origin_definitions', 'rollup_intake', 'rollup_storage')
    GROUP BY grantee, privilege_type HAVING array_agg(name ORDER BY name) = '{origin_definitions, rollup_intake}') AS given
WHERE kind = 'TABLE';
