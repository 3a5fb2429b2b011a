-- The arguments for same_role_settings.sql: whose rows of ALTER ROLE ... SET apply to this session, and their versions.
SELECT pg_catalog.json_build_array(databases::pg_catalog.text, roles::pg_catalog.text, ARRAY(
    SELECT xmin FROM pg_catalog.pg_db_role_setting
    WHERE setdatabase OPERATOR(pg_catalog.=) ANY (databases) AND setrole OPERATOR(pg_catalog.=) ANY (roles)
    ORDER BY setdatabase, setrole)::pg_catalog.text)
FROM (SELECT ARRAY[0, datid] AS databases, ARRAY[0, usesysid] AS roles FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid())) AS session
