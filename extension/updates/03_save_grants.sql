
-- An update sets all rights anew. 98_restore_grants.sql then repeats what the database's administrator had changed.
CREATE TEMP TABLE saved_grants AS SELECT name, kind, owner, acl, initprivs FROM aidb_private.objects();

-- Default privileges are meant for the database's own tables, but an earlier release or a restore may have put them on ours.
CREATE TEMP TABLE unmeant_grants AS
    SELECT DISTINCT name, kind, grantee, privilege_type
    FROM pg_temp.saved_grants JOIN pg_default_acl ON defaclrole = owner AND defaclnamespace IN (0, 'aidb'::regnamespace), aclexplode(defaclacl)
    WHERE kind = CASE defaclobjtype WHEN 'r' THEN 'TABLE' WHEN 'f' THEN 'ROUTINE' WHEN 'n' THEN 'SCHEMA' END
      AND (name, privilege_type) <> ('materialized', 'CREATE');
