
-- What the supervisor is doing.

CREATE OR REPLACE FUNCTION aidb_private.read_endpoint_status(
    OUT state text, OUT reason text, OUT url text,
    OUT pid integer, OUT started_at timestamptz, OUT restarts bigint)
LANGUAGE c PARALLEL SAFE
AS 'MODULE_PATHNAME', 'mcp_read_status';

CREATE OR REPLACE VIEW aidb.endpoint_status AS SELECT * FROM aidb_private.read_endpoint_status();
COMMENT ON VIEW aidb.endpoint_status IS 'Where the endpoint is serving, or why it is idle';
