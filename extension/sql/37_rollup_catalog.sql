
-- Where rollups are kept, and who may read which.
--
-- All of them share one table, with their values as text. So a build makes no object that would be dumped or would
-- stand in the way of ALTER TABLE, and replaces the one before as any transaction does, without blocking a reader.

-- No role may change a build once it is stored, as it says who may read its rows.
CREATE TABLE IF NOT EXISTS aidb.rollup_builds (
    id uuid PRIMARY KEY,
    model text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    revision text NOT NULL,
    relation oid NOT NULL,
    columns jsonb NOT NULL,
    cells jsonb,
    as_of timestamptz,
    rows bigint,
    bytes bigint,
    failure text,
    UNIQUE (model, name)
);
COMMENT ON COLUMN aidb.rollup_builds.revision IS 'The definition of the model that it was built from';
COMMENT ON COLUMN aidb.rollup_builds.columns IS 'The number, name, type and collation of each column that it has read';
COMMENT ON COLUMN aidb.rollup_builds.cells IS 'How the endpoint reads each value from a row';

CREATE TABLE IF NOT EXISTS aidb.rollup_storage (
    build uuid NOT NULL REFERENCES aidb.rollup_builds ON DELETE CASCADE,
    cells text[] NOT NULL
);
CREATE INDEX IF NOT EXISTS rollup_storage_build ON aidb.rollup_storage (build);

CREATE OR REPLACE VIEW aidb.rollup_definitions AS
    SELECT model.name AS model, rollup ->> 'name' COLLATE "C" AS name, relation, outline ->> 'revision' AS revision, rollup,
           CASE WHEN relkind IS NULL THEN 'the table was dropped'
                WHEN relrowsecurity THEN 'the table has row security'
                WHEN EXISTS (SELECT FROM pg_seclabel WHERE objoid = relation AND classoid = 'pg_class'::regclass)
                    THEN 'the table has a security label, by which an extension may mask its values'
                WHEN outline -> 'predicates' <> '[]' THEN 'the model has required predicates'
                WHEN relkind NOT IN ('r', 'p', 'm') THEN 'a view or foreign table can show each role other rows' END AS obstacle,
           relation IS DISTINCT FROM pinned AS is_successor
    FROM aidb.located_models AS model
    CROSS JOIN jsonb_array_elements(outline -> 'rollups') AS rollup
    LEFT JOIN pg_class ON pg_class.oid = relation;
COMMENT ON VIEW aidb.rollup_definitions IS 'The pre_aggregations of all models, and what rules each out';

-- Grants and row security count as they are now, not as they were at the build. The column obstacle comes from the
-- caller's snapshot, which may be old. So row_security_active checks again: like the checks of grants, it sees the present.
CREATE OR REPLACE VIEW aidb.readable_builds WITH (security_barrier) AS
    SELECT id, model, name, cells, as_of, rows, bytes, rollup ->> 'time_zone' AS time_zone,
           extract(epoch FROM now() - as_of) > coalesce((rollup ->> 'refresh')::numeric, 3600) AS is_due
    FROM aidb.rollup_builds JOIN aidb.rollup_definitions AS defined USING (model, name, revision)
    WHERE obstacle IS NULL AND failure IS NULL AND defined.relation = rollup_builds.relation
      AND has_any_column_privilege(defined.relation, 'SELECT') AND NOT row_security_active(defined.relation)
      AND (SELECT has_schema_privilege(relnamespace, 'USAGE') FROM pg_class WHERE oid = defined.relation)
      AND columns <@ (
          SELECT jsonb_object_agg(attnum, concat_ws(' ', attname, atttypid, atttypmod, attcollation)) FROM pg_attribute
          WHERE attrelid = defined.relation AND has_column_privilege(attrelid, attnum, 'SELECT'));
COMMENT ON VIEW aidb.readable_builds IS 'The rollups that hold only what you can read in their tables';

-- A barrier lets a caller's comparison of a cell through to the scan, where EXPLAIN ANALYZE would count the hidden rows
-- that pass it. OFFSET keeps it out.
CREATE OR REPLACE VIEW aidb.rollup_rows WITH (security_barrier) AS
    SELECT readable.id AS build, stored.cells
    FROM aidb.readable_builds AS readable, LATERAL (SELECT cells FROM aidb.rollup_storage WHERE build = readable.id OFFSET 0) AS stored;
COMMENT ON VIEW aidb.rollup_rows IS 'The rows of the rollups that you can read';

CREATE OR REPLACE VIEW aidb.rollup_intake AS SELECT build, cells FROM aidb.rollup_storage WHERE false;
COMMENT ON VIEW aidb.rollup_intake IS 'Takes the rows of a build, and shows none';

CREATE OR REPLACE VIEW aidb.rollups WITH (security_barrier) AS
    SELECT model, name, readable.rows, readable.bytes AS size, readable.as_of, now() - readable.as_of AS age,
           coalesce(obstacle, CASE
               WHEN build.id IS NULL THEN 'it has not been built'
               WHEN build.relation <> defined.relation AND is_successor THEN 'its table has been replaced'
               WHEN build.revision <> defined.revision OR build.relation <> defined.relation THEN 'it is older than the model''s definition'
               WHEN failure IS NOT NULL THEN failure
               WHEN readable.id IS NULL THEN 'you cannot read one of its columns, or one has changed'
               WHEN is_due THEN 'it is older than its refresh' END) AS problem
    FROM aidb.rollup_definitions AS defined
    LEFT JOIN aidb.rollup_builds AS build USING (model, name)
    LEFT JOIN aidb.readable_builds AS readable USING (model, name)
    WHERE pg_has_role('aidb_admins', 'USAGE') OR (SELECT state FROM aidb.compiled_models WHERE name = model) = 'readable';
COMMENT ON VIEW aidb.rollups IS 'Each rollup''s rows, size in bytes and age, or why you cannot use it';
