
-- The helpers leave schema aidb. Those that a view or a trigger uses are moved, and the others made anew.
DO $$
DECLARE
    helper record;
BEGIN
    FOR helper IN
        SELECT target, EXISTS (SELECT FROM pg_depend WHERE (refclassid, refobjid) = (classoid, objoid)) AS is_used
        FROM aidb_private.objects() WHERE kind = 'ROUTINE' AND name = ANY ('{
            analyze_query, as_duration, bind_params, bind_statement, bracketed, build_rollup, builtin_tool_names,
            caller_dependence, check_choice, check_count, check_join, check_joins_to, check_metric_filter, check_metric_kind,
            check_name, check_object, check_reach, check_references, check_syntax, check_window, checkable, checked_params,
            column_names, compile_custom_measure, compile_derived, compile_dimension, compile_measure, compile_members,
            compile_metric, compile_operand, compile_primary_key, compile_relationships, compile_rollups, compile_safety,
            compile_segment, define_param, dimension_named, dimension_type, draft_keys, draft_members, draft_model_name,
            draft_name, draft_relationships, element_type, enum_labels, expression_type, function_params, given_keys,
            grant_schema, guaranteed_key, guard_origin, has_heirs, hmac_sha256, ignoring, json_kind, leading_comment,
            member_problems, model_alias, models_below, names_in, operands_below, param_schema, problem_found,
            qualified_type_name, read_endpoint_status, read_stat_calls, reference_tokens, references_in, relationship_problems,
            reserved_tool_names, resolve_function, resolve_source, resolve_type, resolves, rollup_layout, scram_secret,
            server_policy, spec_fault, spec_items, spec_texts, sql_pieces, sql_tokens, store_origin, store_tool,
            stored_measures, tool_problem, update_above_model, update_metrics_above, with_references}')
    LOOP
        EXECUTE format(CASE WHEN helper.is_used THEN 'ALTER FUNCTION %s SET SCHEMA aidb_private' ELSE 'DROP FUNCTION %s' END, helper.target);
    END LOOP;
END
$$;

-- These are new, or their standard rights have changed, which must not pass for an administrator's doing.
DELETE FROM pg_temp.saved_grants
WHERE name IN ('aidb_private', 'ensure_role', 'guard_origin', 'installed_version', 'json_kind', 'objects', 'qualified_type_name', 'store_origin');
