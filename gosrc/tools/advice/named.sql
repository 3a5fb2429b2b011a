-- The names $1 of a statement, each with the schemas to look in: its own, or else the caller's search path $2.
mention AS MATERIALIZED (
    SELECT bare, CASE WHEN qualifier IS NULL THEN $2::name[] ELSE ARRAY[qualifier] END AS schemas, position
    FROM ROWS FROM (json_to_recordset($1::json) AS (qualifier name, bare name)) WITH ORDINALITY AS given (qualifier, bare, position)
),
-- The tables and indexes that they mean.
meant AS MATERIALIZED (
    SELECT id, min(position) AS position
    FROM mention, LATERAL (
        SELECT class.oid FROM pg_class AS class JOIN pg_namespace AS namespace ON namespace.oid = relnamespace
        WHERE relname = bare AND nspname = ANY (schemas)
        ORDER BY array_position(schemas, nspname) LIMIT 1) AS first (id)
    GROUP BY id
),
named AS MATERIALIZED (
    SELECT found.*, position FROM meant, LATERAL (SELECT oid, name, relname, whole FROM relation WHERE oid = id OFFSET 0) AS found
)
