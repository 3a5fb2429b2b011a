
-- The new create_agent has more arguments, so it would not replace this one.
DROP FUNCTION aidb.create_agent;

-- Finds the rights that came from default privileges, even if those have been dropped since.
-- Such rights are on every table but rollup_storage, which alone was stripped of them.
INSERT INTO pg_temp.unmeant_grants
SELECT name, kind, grantee, privilege_type FROM pg_temp.saved_grants, (
    SELECT grantee, privilege_type FROM pg_temp.saved_grants, aclexplode(acl)
    WHERE name IN ('origin_definitions', 'rollup_intake', 'rollup_storage')
    GROUP BY grantee, privilege_type HAVING array_agg(name ORDER BY name) = '{origin_definitions, rollup_intake}') AS given
WHERE kind = 'TABLE';
