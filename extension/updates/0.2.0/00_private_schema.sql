
-- This fails if somebody has taken the name.
CREATE SCHEMA aidb_private;
