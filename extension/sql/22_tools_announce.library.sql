
-- A reused connection remembers tools until it hears of a change. See extension/reuse.c.
CREATE OR REPLACE FUNCTION aidb_private.announce_change() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'mcp_announce_change';

CREATE OR REPLACE TRIGGER announce_change AFTER INSERT OR UPDATE OR DELETE ON aidb.tool_definitions
FOR EACH ROW EXECUTE FUNCTION aidb_private.announce_change();
-- Logical replication fires only such a trigger, and only for rows.
ALTER TABLE aidb.tool_definitions ENABLE ALWAYS TRIGGER announce_change;
