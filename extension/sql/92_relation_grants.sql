
GRANT EXECUTE ON FUNCTION aidb_private.locate, aidb_private.can_read_successor, aidb_private.type_family TO PUBLIC;
GRANT SELECT ON aidb.located_models, aidb.located_notes TO aidb_admins;
