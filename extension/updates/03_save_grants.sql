
-- An update sets all rights anew. 98_restore_grants.sql then repeats what the database's administrator had changed.
CREATE TEMP TABLE saved_grants AS SELECT name, kind, owner, acl, initprivs FROM aidb_private.objects();
