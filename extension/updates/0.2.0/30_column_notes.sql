
-- A note can describe its table's columns.
ALTER TABLE aidb.note_definitions ADD columns jsonb NOT NULL DEFAULT '{}';
