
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
    ALTER relation TYPE text COLLATE "C" USING (pg_identify_object('pg_class'::regclass, relation, 0)).identity, ADD owner name;
UPDATE aidb.note_definitions SET owner = (SELECT current_owner FROM aidb_private.locate(relation, NULL, NULL));

-- The model of one has its source, perhaps without the schema.
ALTER TABLE aidb.model_definitions ALTER relation TYPE text COLLATE "C" USING relation::oid::text, ADD owner name;
UPDATE aidb.model_definitions SET (relation, owner) = (
    SELECT coalesce(current_name, written), current_owner
    FROM parse_ident(spec ->> 'source') AS parts,
         format('%I.%I', coalesce(parts[cardinality(parts) - 1], (
             SELECT min(nspname) FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
             WHERE relname = parts[1]::name AND relpersistence <> 't' HAVING count(*) = 1), 'public'), parts[cardinality(parts)]) AS written
    LEFT JOIN aidb_private.locate(NULL, NULL, relation::oid) ON true);

ALTER TABLE aidb.note_definitions ADD pinned oid GENERATED ALWAYS AS (aidb_private.pin(relation, owner)) STORED;
ALTER TABLE aidb.model_definitions ADD pinned oid GENERATED ALWAYS AS (aidb_private.pin(relation, owner)) STORED;
