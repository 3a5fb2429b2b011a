-- What has changed since the counts in $1 and $2 were read, as JSON. If that is more than $3 to $7 allow, it is an error.
-- The query runs inside COMMIT, on the snapshot of its declaration: pg_class is as it was, and the functions see the present.
DECLARE mcp_endpoint_after NO SCROLL CURSOR WITH HOLD FOR
WITH /* mcp_endpoint */ held AS (
    SELECT relation AS id, bool_or(mode = 'AccessExclusiveLock') AS destroys
    FROM pg_lock_status()
    WHERE pid = pg_backend_pid() AND relation >= 10000 AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')
    GROUP BY relation
), counted AS (
    SELECT coalesce(identity, relnamespace::regnamespace::text || '.' || quote_ident(relname)) AS "table",
           pg_stat_get_xact_tuples_inserted(id) - coalesce((known ->> 'inserted')::bigint, 0) AS inserted,
           pg_stat_get_xact_tuples_updated(id) - coalesce((known ->> 'updated')::bigint, 0) AS updated,
           pg_stat_get_xact_tuples_deleted(id) - coalesce((known ->> 'deleted')::bigint, 0) AS deleted,
           CASE WHEN identity IS NULL THEN 'dropped'
                WHEN type = 'foreign table' THEN 'foreign'
                WHEN id = ANY ($8::oid[]) THEN 'distributed'
                WHEN destroys AND relfilenode <> pg_relation_filenode(id) THEN 'replaced' END AS uncounted
    FROM held LEFT JOIN pg_class ON oid = id, pg_identify_object('pg_class'::regclass, id, 0), jsonb_object_field($1, id::text) AS known
    WHERE type IN ('table', 'materialized view', 'foreign table') AND NOT starts_with(schema, 'pg_temp')
       OR identity IS NULL AND relkind IN ('r', 'm') AND relpersistence <> 't'
), tables AS (
    SELECT json_agg(counted) AS list,
           coalesce(sum(inserted + updated + deleted) FILTER (WHERE "table" <> ALL ($3::text[])), 0) > $4::bigint
           OR bool_or("table" <> ALL ($3) AND (uncounted IS NOT NULL AND $4 IS NOT NULL OR $5::jsonb <> 'null' AND (
               inserted > coalesce(($5 -> "table" ->> 'inserted')::bigint, 0) OR updated > coalesce(($5 -> "table" ->> 'updated')::bigint, 0)
               OR deleted > coalesce(($5 -> "table" ->> 'deleted')::bigint, 0) OR uncounted <> coalesce($5 -> "table" ->> 'uncounted', '')
           ))) AS too_many
    FROM counted WHERE inserted + updated + deleted > 0 OR uncounted IS NOT NULL
), catalogs AS (
    SELECT sum(pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid) + pg_stat_get_xact_tuples_deleted(oid)) > $2::bigint AS ddl
    FROM pg_class WHERE oid < 10000 AND relkind = 'r' AND relname NOT IN ('pg_statistic', 'pg_statistic_ext_data')
)
SELECT CASE WHEN $7 AND (too_many OR ddl AND NOT $6 OR NOT counting OR held_cursors > 1)
            THEN ('mcp_endpoint stops this commit: ' || report)::integer::text ELSE report END
-- A trigger may have changed the encoding, or declared a cursor that runs after this one.
FROM set_config('client_encoding', 'UTF8', false), tables, catalogs,
     (SELECT current_setting('track_counts')::boolean, count(*) FROM pg_cursor() WHERE is_holdable) AS session (counting, held_cursors),
     concat(json_build_object('Counted', counting, 'SchemaChanged', ddl, 'HeldCursors', held_cursors, 'Tables', list)) AS report
