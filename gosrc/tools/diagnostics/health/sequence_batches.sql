-- The arguments of each run of sequence_near_end. Reading a sequence locks it until the transaction
-- ends, and reading thousands in one would fill the lock table that the whole cluster shares.
SELECT coalesce(json_agg(ARRAY[oids]), '[]')
FROM (
    SELECT array_agg(seqrelid)::text AS oids
    FROM (SELECT seqrelid, row_number() OVER () / 200 AS batch FROM finite_sequence WHERE readable) AS numbered
    GROUP BY batch
) AS batches
