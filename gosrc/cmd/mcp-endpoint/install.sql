-- Refuses what cannot work, and sets what CREATE EXTENSION sets for its script.
DO $$
DECLARE
    owner name := (SELECT pg_get_userbyid(datdba) FROM pg_database WHERE datname = current_database());
BEGIN
    IF current_setting('server_version_num')::integer < 150000 THEN
        RAISE feature_not_supported USING MESSAGE = 'mcp_endpoint needs PostgreSQL 15 or later';
    END IF;
    IF NOT pg_has_role(owner, 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('only the owner of database "%s" can install schema aidb', current_database()),
            HINT = format('Log in as %I, or as a member of that role.', owner);
    END IF;
    SET LOCAL check_function_bodies = off;
    SET LOCAL standard_conforming_strings = on;
    -- Two installs at once would each find no schema. The key spells "aidb".
    PERFORM pg_advisory_xact_lock(x'61696462'::integer, 0);
END
$$
