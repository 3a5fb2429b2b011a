-- What the checks share. None of it locks a table, so sizes come from the last VACUUM or ANALYZE.

-- The tables that the caller has a privilege on. A role that reads all statistics has all in view.
watched AS NOT MATERIALIZED (
    SELECT oid, relkind FROM pg_class
    WHERE relkind IN ('r', 'p', 'm') AND relpersistence <> 't'
      AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
      AND ((SELECT pg_has_role('pg_read_all_stats', 'USAGE'))
           OR has_schema_privilege(relnamespace, 'USAGE')
              AND has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER'
                  || CASE WHEN current_setting('server_version_num')::int >= 170000 THEN ', MAINTAIN' ELSE '' END))
),
watched_index AS NOT MATERIALIZED (
    SELECT pg_index.*, class.relkind, relam, relispartition,
           relpages::bigint * current_setting('block_size')::int AS bytes
    FROM pg_index JOIN pg_class AS class ON class.oid = indexrelid
    WHERE indrelid IN (SELECT oid FROM watched)
),
-- The sequences that can run out.
finite_sequence AS NOT MATERIALIZED (
    SELECT pg_sequence.*, has_sequence_privilege(seqrelid, 'SELECT, USAGE') AS readable
    FROM pg_sequence JOIN pg_class AS class ON class.oid = seqrelid
    WHERE NOT seqcycle AND (relpersistence = 'p' OR relpersistence = 'u' AND NOT pg_is_in_recovery())
),
-- The columns that a sequence fills: its owner, and any whose default takes its value without arithmetic.
filled AS NOT MATERIALIZED (
    SELECT objid AS filler, refobjid AS filled_table, refobjsubid AS filled_column FROM pg_depend
    WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i')
    UNION ALL
    SELECT refobjid, adrelid, adnum FROM pg_depend JOIN pg_attrdef ON oid = objid
    WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass AND strpos(adbin::text, '{OPEXPR') = 0
),
wal AS (
    SELECT CASE WHEN pg_is_in_recovery() THEN greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn())
                ELSE pg_current_wal_lsn() END AS newest
)
