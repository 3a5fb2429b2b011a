
GRANT SELECT ON aidb.own_policy TO PUBLIC;
GRANT EXECUTE ON FUNCTION aidb_private.held_policy TO PUBLIC;
