-- What the checks share. None of it locks a table, so sizes come from the last VACUUM or ANALYZE.

-- The tables that the caller has a privilege on. A role that reads all statistics has all in view.
watched AS NOT MATERIALIZED (
    SELECT oid, relkind FROM pg_class
    WHERE relkind IN ('r', 'p', 'm') AND relpersistence <> 't'
      AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
      AND ((SELECT pg_has_role('pg_read_all_stats', 'USAGE'))
           OR has_schema_privilege(relnamespace, 'USAGE')
              AND has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER'))
),
watched_index AS NOT MATERIALIZED (
    SELECT pg_index.*, class.relkind, relam, relispartition,
           relpages::bigint * current_setting('block_size')::int AS bytes
    FROM pg_index JOIN pg_class AS class ON class.oid = indexrelid
    WHERE indrelid IN (SELECT oid FROM watched)
),
-- The sequences that can run out, each with the column that owns it.
finite_sequence AS NOT MATERIALIZED (
    SELECT pg_sequence.*, refobjid AS owner_table, refobjsubid AS owner_column,
           has_sequence_privilege(seqrelid, 'SELECT, USAGE') AS readable
    FROM pg_sequence
    JOIN pg_class AS class ON class.oid = seqrelid
    LEFT JOIN pg_depend
        ON classid = 'pg_class'::regclass AND objid = seqrelid AND refclassid = classid AND deptype IN ('a', 'i')
    WHERE NOT seqcycle AND (relpersistence = 'p' OR relpersistence = 'u' AND NOT pg_is_in_recovery())
),
wal AS (
    SELECT CASE WHEN pg_is_in_recovery() THEN greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn())
                ELSE pg_current_wal_lsn() END AS newest
)
