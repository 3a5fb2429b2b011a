-- Of the sequences $1. The end is the sequence's own, or that of its narrowest column's type if that comes first.
SELECT CASE WHEN used >= 0.95 THEN 'critical' ELSE 'warning' END AS severity,
       used AS weight,
       format('sequence %s is at %s and ends at %s (%s%% used)', seqrelid::regclass, latest, final, floor(used * 100)) AS evidence,
       concat_ws('; ',
           CASE WHEN column_max IS NOT NULL THEN
               format('ALTER TABLE %s ALTER %I TYPE bigint /* rewrites the table under a lock */', attrelid::regclass, attname)
           END,
           format('ALTER SEQUENCE %s AS bigint NO %sVALUE', seqrelid::regclass,
                  CASE WHEN seqincrement > 0 THEN 'MAX' ELSE 'MIN' END)) AS remedy
FROM (SELECT *, pg_sequence_last_value(seqrelid) AS latest FROM finite_sequence WHERE seqrelid = ANY ($1::oid[]) OFFSET 0) AS sequence
LEFT JOIN LATERAL (
    -- A domain has its base type's output function.
    SELECT attrelid, attname, CASE typoutput WHEN 'int2out'::regproc THEN 32767 WHEN 'int4out'::regproc THEN 2147483647 END AS column_max
    FROM filled
    JOIN pg_attribute ON attrelid = filled_table AND attnum = filled_column
    JOIN pg_type ON pg_type.oid = atttypid
    WHERE filler = seqrelid
    ORDER BY column_max, attinhcount, attrelid
    LIMIT 1
) AS narrowest ON true,
LATERAL (
    SELECT CASE WHEN seqincrement > 0 THEN seqmin ELSE seqmax END::numeric AS origin,
           CASE WHEN seqincrement > 0 THEN least(seqmax, column_max) ELSE greatest(seqmin, -column_max - 1) END AS final
) AS span,
LATERAL (SELECT (latest - origin) / nullif(final - origin, 0)) AS progress (used)
WHERE used >= 0.8
