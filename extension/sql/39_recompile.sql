
-- Compiling again what another release has compiled, in an update or as a dump is restored.

-- A model that no longer compiles keeps its last form, in which the members that are whole still work.
CREATE OR REPLACE FUNCTION aidb_private.recompile_models(names text[]) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    stored aidb.located_models;
    model aidb.model_definitions;
BEGIN
    FOR stored IN SELECT * FROM aidb.located_models WHERE name = ANY (names) AND relation IS NOT NULL ORDER BY name LOOP
        BEGIN
            model := aidb_private.compile_model(stored.spec, stored.relation);
        EXCEPTION WHEN invalid_parameter_value OR insufficient_privilege THEN
            RAISE WARNING 'semantic model "%" could not be compiled again: %', stored.name, SQLERRM;
            model.members := stored.members;
            model.outline := jsonb_build_object('types', aidb_private.column_types(stored.relation)) || stored.outline;
        END;
        -- A restore adds the table's key only after the rows.
        IF model.outline -> 'primary_key' = '[]' THEN
            model.outline := model.outline || jsonb_build_object('primary_key', stored.outline -> 'primary_key');
        END IF;
        UPDATE aidb.model_definitions SET (outline, members) = (model.outline, model.members) WHERE name = stored.name;
    END LOOP;
    PERFORM aidb_private.update_metrics_above(ARRAY(SELECT name FROM aidb.metric_definitions WHERE models && names));
END
$$;

-- A dump has the metrics before the models, so they are compiled here too.
CREATE OR REPLACE FUNCTION aidb_private.recompile_restored() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
BEGIN
    PERFORM aidb_private.recompile_models(array_agg(name)) FROM restored
    WHERE outline ->> 'compiled_by' IS DISTINCT FROM aidb.installed_version();
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER recompile AFTER INSERT ON aidb.model_definitions REFERENCING NEW TABLE AS restored
FOR EACH STATEMENT EXECUTE FUNCTION aidb_private.recompile_restored();
