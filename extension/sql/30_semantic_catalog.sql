
-- Where semantic models and metrics are kept, and who sees which.

CREATE TABLE IF NOT EXISTS aidb.model_definitions (
    name text COLLATE "C" PRIMARY KEY,
    relation text COLLATE "C" NOT NULL,
    spec jsonb NOT NULL,
    outline jsonb NOT NULL,
    members jsonb NOT NULL,
    owners name[],
    pinned oid GENERATED ALWAYS AS (aidb_private.pin(relation, owners)) STORED
);
CREATE OR REPLACE TRIGGER complete BEFORE INSERT ON aidb.model_definitions FOR EACH ROW EXECUTE FUNCTION aidb_private.complete_relation();
COMMENT ON COLUMN aidb.model_definitions.spec IS 'What the author gave';
COMMENT ON COLUMN aidb.model_definitions.outline IS 'What it takes to join through the model: key, relationships, safety, column types';
COMMENT ON COLUMN aidb.model_definitions.members IS 'Dimensions, measures and segments, checked and typed';

CREATE TABLE IF NOT EXISTS aidb.metric_definitions (
    name text COLLATE "C" PRIMARY KEY,
    spec jsonb NOT NULL,
    operands text[] COLLATE "C" NOT NULL,
    models text[] COLLATE "C" NOT NULL,
    sql_type text NOT NULL
);
COMMENT ON COLUMN aidb.metric_definitions.operands IS 'The measures and metrics that it names';
COMMENT ON COLUMN aidb.metric_definitions.models IS 'The models that it reads, also through other metrics';
CREATE INDEX IF NOT EXISTS metric_definitions_uses ON aidb.metric_definitions USING gin (operands, models) WITH (fastupdate = off);

CREATE OR REPLACE VIEW aidb.located_models AS
    SELECT name, CASE WHEN is_trusted THEN located END AS relation, spec, outline, members,
           CASE WHEN is_renamed THEN current_name ELSE model.relation END COLLATE "default" AS source,
           owners, pinned, namespace, current_owners, version, has_heirs, is_renamed
    FROM aidb.model_definitions AS model LEFT JOIN aidb_private.locate(model.relation, owners, pinned) ON true;
COMMENT ON VIEW aidb.located_models IS 'Each model with the table that it has now, which is null while it has none';

-- Every role learns which models are linked, though not how. Otherwise a role
-- that cannot read one table would be led round it, to a different number.
CREATE OR REPLACE VIEW aidb.compiled_models WITH (security_barrier) AS
    SELECT name, relation, state,
           CASE state WHEN 'readable' THEN outline ELSE jsonb_build_object('targets', outline -> 'targets') END AS outline,
           CASE state WHEN 'readable' THEN members END AS members, source, version, has_heirs, is_renamed
    FROM aidb.located_models, LATERAL (
        SELECT CASE WHEN relation IS NULL THEN 'dropped'
                    WHEN coalesce(has_schema_privilege(namespace, 'USAGE') AND has_any_column_privilege(relation, 'SELECT'),
                                  aidb_private.can_read_successor(source, owners)) THEN 'readable'
                    ELSE 'denied' END AS state
        OFFSET 0 -- Finds each state once.
    ) AS caller;
COMMENT ON VIEW aidb.compiled_models IS 'Semantic models in the form that the endpoint reads';

-- For tools/list, which compiled_models would slow: a new backend takes long to plan it. This does not ask whether a successor is trusted.
CREATE OR REPLACE VIEW aidb.model_access AS
    SELECT name, (SELECT has_schema_privilege(relnamespace, 'USAGE') AND has_any_column_privilege(oid, 'SELECT') FROM pg_class WHERE oid = coalesce(
        (SELECT oid FROM pg_class WHERE relname = (parse_ident(relation))[2]::name AND relnamespace = to_regnamespace(quote_ident((parse_ident(relation))[1]))::oid),
        pinned)) AS is_granted
    FROM aidb.model_definitions;
COMMENT ON VIEW aidb.model_access IS 'Whether you may select from the table of each model';

CREATE OR REPLACE VIEW aidb.model_links AS
    SELECT name, outline -> 'targets' AS targets, jsonb_path_query_array(outline, '$.relationships[*].kind') AS kinds
    FROM aidb.model_definitions;
COMMENT ON VIEW aidb.model_links IS 'The target and kind of each relationship, by model';

CREATE OR REPLACE VIEW aidb.semantic_models WITH (security_barrier) AS
    SELECT name, spec ->> 'description' AS description, compiled.relation AS source, spec
    FROM aidb.model_definitions
    JOIN aidb.compiled_models AS compiled USING (name)
    WHERE state = 'readable' OR pg_has_role('aidb_admins', 'USAGE');
COMMENT ON VIEW aidb.semantic_models IS 'The semantic models whose tables you can read';

CREATE OR REPLACE VIEW aidb.metrics WITH (security_barrier) AS
    SELECT name, spec ->> 'description' AS description, sql_type, spec
    FROM aidb.metric_definitions
    WHERE pg_has_role('aidb_admins', 'USAGE')
       OR 'readable' = ALL (SELECT (SELECT state FROM aidb.compiled_models WHERE name = model) FROM unnest(models) AS model);
COMMENT ON VIEW aidb.metrics IS 'The metrics whose tables you can read';

CREATE OR REPLACE VIEW aidb.model_required_filters WITH (security_barrier) AS
    SELECT relation, array_agg(DISTINCT dimension ORDER BY dimension) AS required_filters
    FROM aidb.compiled_models, jsonb_array_elements_text(outline -> 'required_filters') AS dimension
    GROUP BY relation;
COMMENT ON VIEW aidb.model_required_filters IS 'The dimensions that the models of a table require a filter on';
