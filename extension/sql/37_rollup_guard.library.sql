
-- A member of pg_read_all_data must go through aidb.rollup_rows too, as a table may have gained row security since
-- the build. Only an extension's table can have this without breaking pg_dump, which leaves its rows out.
ALTER TABLE aidb.rollup_storage ENABLE ROW LEVEL SECURITY;
