-- $1 names the models whose members are wanted, and is null for all.
SELECT name, state, source, outline, CASE WHEN $1::text[] IS NULL OR name = ANY ($1) THEN members END,
       CASE state WHEN 'readable' THEN (
           SELECT json_build_object(
               'version', version, 'isRenamed', is_renamed, 'rowSecurity', row_security_active(relation),
               'retyped', json_agg(attname) FILTER (WHERE types ->> attname <> aidb_private.type_family(atttypid)),
               'unreadable', json_agg(attname) FILTER (WHERE NOT reads_all AND NOT has_column_privilege(attrelid, attnum, 'SELECT')),
               'uniqueKeys', (
                   SELECT json_agg(key) FROM pg_index, LATERAL (
                       SELECT json_agg(attname) AS columns, bool_and(attnotnull) AS not_null FROM pg_attribute
                       WHERE attrelid = indrelid AND array_position(indkey, attnum) < indnkeyatts
                         AND attcollation = indcollation[array_position(indkey, attnum)]
                       HAVING count(*) = indnkeyatts) AS key
                   WHERE indrelid = relation AND indisunique AND indisvalid AND indpred IS NULL AND NOT has_heirs))
           FROM (SELECT outline -> 'types', has_table_privilege(relation, 'SELECT') OFFSET 0) AS once (types, reads_all), pg_attribute
           WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped) END
FROM aidb.compiled_models
