
-- Notes on tables, which the schema tools show to agents.

CREATE TABLE IF NOT EXISTS aidb.note_definitions (
    relation text COLLATE "C" PRIMARY KEY,
    wiki text,
    examples text[] NOT NULL,
    required_filters text[] NOT NULL,
    owners name[],
    pinned oid GENERATED ALWAYS AS (aidb_private.pin(relation, owners)) STORED,
    columns jsonb NOT NULL DEFAULT '{}'
);
CREATE OR REPLACE TRIGGER complete BEFORE INSERT ON aidb.note_definitions FOR EACH ROW EXECUTE FUNCTION aidb_private.complete_relation();

-- A note that has followed a rename gives way to one that was written for the new name.
CREATE OR REPLACE VIEW aidb.located_notes AS
    SELECT relation AS written, wiki, examples, required_filters, columns, namespace,
           CASE WHEN is_trusted AND rank() OVER (PARTITION BY located::oid ORDER BY is_renamed, relation) = 1 THEN located END AS relation
    FROM aidb.note_definitions LEFT JOIN aidb_private.locate(relation, owners, pinned) ON true;
COMMENT ON VIEW aidb.located_notes IS 'Each note with the table that it has now, which is null while it has none';

-- Without a table every check gives null.
CREATE OR REPLACE VIEW aidb.table_notes WITH (security_barrier) AS
    SELECT relation, wiki, examples, required_filters,
           CASE WHEN has_table_privilege(relation, 'SELECT') THEN columns ELSE (
               SELECT coalesce(jsonb_object_agg(attname, columns -> attname), '{}') FROM pg_attribute
               WHERE attrelid = relation AND columns ? attname AND has_column_privilege(attrelid, attnum, 'SELECT, INSERT, UPDATE, REFERENCES'))
           END AS columns
    FROM aidb.located_notes
    WHERE has_schema_privilege(namespace, 'USAGE')
      AND (has_table_privilege(relation, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER')
           OR has_any_column_privilege(relation, 'SELECT, INSERT, UPDATE, REFERENCES'));
COMMENT ON VIEW aidb.table_notes IS 'The notes on the tables that the current role has a privilege on';

CREATE OR REPLACE FUNCTION aidb.annotate_table(
    relation regclass, wiki text DEFAULT NULL, examples text[] DEFAULT NULL, required_filters text[] DEFAULT NULL)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    IF NOT EXISTS (
        SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relpersistence <> 't'
    ) THEN
        RAISE wrong_object_type USING
            MESSAGE = format('cannot annotate %s', coalesce(relation::text, 'null')),
            HINT = 'Name a table, view, materialized view or foreign table that is not temporary.';
    END IF;
    IF array_ndims(examples) > 1 OR array_ndims(required_filters) > 1
        OR EXISTS (SELECT FROM unnest(examples) AS entry WHERE entry IS NULL)
        OR EXISTS (SELECT FROM unnest(required_filters) AS entry WHERE entry IS NULL)
    THEN
        RAISE invalid_parameter_value USING MESSAGE = 'examples and required_filters must be flat arrays without nulls';
    END IF;

    PERFORM aidb_private.adopt_name(relation);
    INSERT INTO aidb.note_definitions AS note
    VALUES (relation, nullif(wiki, ''), coalesce(examples, '{}'), coalesce(required_filters, '{}'))
    ON CONFLICT ON CONSTRAINT note_definitions_pkey DO UPDATE SET
        relation = excluded.relation, owners = excluded.owners,
        wiki = nullif(coalesce(wiki, note.wiki), ''),
        examples = coalesce(examples, note.examples),
        required_filters = coalesce(required_filters, note.required_filters);

    DELETE FROM aidb.note_definitions AS note WHERE note.wiki IS NULL AND note.examples = '{}' AND note.required_filters = '{}' AND note.columns = '{}';
END
$$;
COMMENT ON FUNCTION aidb.annotate_table IS
    'Stores notes on a table for agents; a null argument keeps that note, and an empty one removes it';
