WITH content AS (
    SELECT relnamespace, count(*) AS table_count,
           CASE WHEN bool_and(relkind = 'f') THEN string_agg(DISTINCT wrapper, ', ') END AS wrappers
    FROM relation, LATERAL (
        SELECT CASE WHEN relkind = 'f' THEN (
            SELECT fdwname::text
            FROM pg_foreign_table
            JOIN pg_foreign_server AS server ON server.oid = ftserver
            JOIN pg_foreign_data_wrapper AS wrapper ON wrapper.oid = srvfdw
            WHERE ftrelid = relation.oid) END
    ) AS behind (wrapper)
    WHERE listed
    GROUP BY relnamespace
)
SELECT count(*) OVER (), json_build_object(
    'name', name,
    'kind', coalesce(wrappers, 'postgres'),
    'status', CASE WHEN usable THEN 'ok' ELSE 'no_access' END,
    'table_count', coalesce(table_count, 0),
    'description', obj_description(oid, 'pg_namespace'))
FROM source LEFT JOIN content ON relnamespace = oid
ORDER BY usable DESC, nspname
