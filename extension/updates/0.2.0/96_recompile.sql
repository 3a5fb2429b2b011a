
-- Parsing a model's SQL can run its author's code, such as a domain's check. That must not have the rights of
-- whoever updates. So a function of aidb_admins compiles, and all but the resulting rows is rolled back.
DO $$
DECLARE
    new_models aidb.model_definitions[];
    new_metrics aidb.metric_definitions[];
BEGIN
    BEGIN
        EXECUTE format('GRANT USAGE ON SCHEMA %s TO aidb_admins', (
            SELECT string_agg(quote_ident(nspname), ', ') FROM pg_namespace
            WHERE nspname !~ '^pg_' AND has_schema_privilege(oid, 'USAGE WITH GRANT OPTION')));
        GRANT CREATE ON SCHEMA aidb_private TO aidb_admins;
        CREATE FUNCTION aidb_private.recompile_as_admin(OUT aidb.model_definitions[], OUT aidb.metric_definitions[])
        LANGUAGE sql SECURITY DEFINER AS '
            SELECT aidb_private.recompile_models(array_agg(name)) FROM aidb.model_definitions;
            SELECT ARRAY(SELECT model FROM aidb.model_definitions AS model), ARRAY(SELECT metric FROM aidb.metric_definitions AS metric)';
        ALTER FUNCTION aidb_private.recompile_as_admin OWNER TO aidb_admins;
        REVOKE CREATE ON SCHEMA aidb_private FROM aidb_admins;
        SELECT * INTO new_models, new_metrics FROM aidb_private.recompile_as_admin();
        RAISE SQLSTATE 'AIDB0';
    EXCEPTION
        WHEN SQLSTATE 'AIDB0' THEN NULL;
        WHEN insufficient_privilege THEN RAISE WARNING 'semantic models could not be compiled again: %', SQLERRM;
    END;
    UPDATE aidb.model_definitions AS stored SET (outline, members) = (model.outline, model.members)
    FROM unnest(new_models) AS model WHERE model.name = stored.name;
    UPDATE aidb.metric_definitions AS stored SET (operands, models, sql_type) = (metric.operands, metric.models, metric.sql_type)
    FROM unnest(new_metrics) AS metric WHERE metric.name = stored.name;
END
$$;
