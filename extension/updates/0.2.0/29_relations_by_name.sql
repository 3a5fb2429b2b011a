
-- Models and notes keep their table's name in place of its OID.

-- A column that a view reads cannot change its type. Dropping the views would take the user's own with them.
DO $$
DECLARE
    reader regclass;
BEGIN
    FOREACH reader IN ARRAY '{aidb.compiled_models, aidb.semantic_models, aidb.rollup_definitions, aidb.table_notes}'::regclass[] LOOP
        EXECUTE format('CREATE OR REPLACE VIEW %s AS SELECT %s', reader, (
            SELECT string_agg(concat('NULL::', atttypid::regtype, ' COLLATE ' || nullif(attcollation, 0)::regcollation, ' AS ', attname), ', ' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = reader));
    END LOOP;
END
$$;

-- The note of a dropped table has no name left.
DELETE FROM aidb.note_definitions WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = relation);
ALTER TABLE aidb.note_definitions
    ALTER relation TYPE text COLLATE "C" USING (pg_identify_object('pg_class'::regclass, relation, 0)).identity, ADD owners name[];
UPDATE aidb.note_definitions SET owners = (SELECT current_owners FROM aidb_private.locate(relation, NULL, NULL));

-- A model has the name in its source, perhaps without the schema. If a new table has taken that name, the model goes to it.
ALTER TABLE aidb.model_definitions ALTER relation TYPE text COLLATE "C" USING relation::oid::text, ADD owners name[];
UPDATE aidb.model_definitions SET (relation, owners) = (
    SELECT CASE WHEN successor.is_trusted THEN written ELSE coalesce(own.current_name, written) END, known
    FROM parse_ident(spec ->> 'source') AS parts LEFT JOIN aidb_private.locate(NULL, NULL, relation::oid) AS own ON true,
         coalesce(parts[cardinality(parts) - 1], (parse_ident(own.current_name))[1], (
             SELECT min(nspname) FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
             WHERE relname = parts[1]::name AND relpersistence <> 't' HAVING count(*) = 1), 'public') AS schema,
         format('%I.%I', schema, parts[cardinality(parts)]) AS written,
         coalesce(own.current_owners, ARRAY(SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = schema)) AS known
    LEFT JOIN aidb_private.locate(written, known, NULL) AS successor ON true);

ALTER TABLE aidb.note_definitions ADD pinned oid GENERATED ALWAYS AS (aidb_private.pin(relation, owners)) STORED;
ALTER TABLE aidb.model_definitions ADD pinned oid GENERATED ALWAYS AS (aidb_private.pin(relation, owners)) STORED;
