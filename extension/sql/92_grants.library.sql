
GRANT EXECUTE ON FUNCTION aidb.oauth_rejects_tcp TO aidb_oauth;

GRANT SELECT ON aidb.endpoint_status, aidb.stat_calls TO aidb_users, aidb_admins, pg_monitor;
GRANT EXECUTE ON FUNCTION aidb_private.read_endpoint_status, aidb_private.read_stat_calls TO aidb_users, pg_monitor;
GRANT EXECUTE ON FUNCTION aidb_private.server_policy TO pg_monitor;
