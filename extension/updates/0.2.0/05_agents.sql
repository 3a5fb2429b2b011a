
-- It gains arguments.
DROP FUNCTION aidb.create_agent;
