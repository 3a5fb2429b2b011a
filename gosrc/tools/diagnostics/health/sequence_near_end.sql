-- Of the sequences $1. The end is the sequence's own, or that of its column's type if that comes first.
SELECT CASE WHEN used >= 0.95 THEN 'critical' ELSE 'warning' END AS severity,
       used AS weight,
       format('sequence %s is at %s and ends at %s (%s%% used)', seqrelid::regclass, latest, final, floor(used * 100)) AS evidence,
       concat_ws('; ',
           CASE WHEN column_max IS NOT NULL THEN
               format('ALTER TABLE %s ALTER %I TYPE bigint /* rewrites the table under a lock */', owner_table::regclass, attname)
           END,
           format('ALTER SEQUENCE %s AS bigint NO %sVALUE', seqrelid::regclass,
                  CASE WHEN seqincrement > 0 THEN 'MAX' ELSE 'MIN' END)) AS remedy
FROM (SELECT *, pg_sequence_last_value(seqrelid) AS latest FROM finite_sequence WHERE seqrelid = ANY ($1::oid[]) OFFSET 0) AS sequence
LEFT JOIN pg_attribute ON attrelid = owner_table AND attnum = owner_column,
LATERAL (SELECT CASE atttypid WHEN 'smallint'::regtype THEN 32767 WHEN 'integer'::regtype THEN 2147483647 END) AS type (column_max),
LATERAL (
    SELECT CASE WHEN seqincrement > 0 THEN seqmin ELSE seqmax END::numeric AS origin,
           CASE WHEN seqincrement > 0 THEN least(seqmax, column_max) ELSE greatest(seqmin, -column_max - 1) END AS final
) AS span,
LATERAL (SELECT (latest - origin) / nullif(final - origin, 0)) AS progress (used)
WHERE used >= 0.8
