
-- Built-in tools need no membership, so every role may read these views. Each shows a role only what it may see.
GRANT USAGE ON SCHEMA aidb, aidb_private, materialized TO PUBLIC;
GRANT SELECT ON aidb.compiled_models, aidb.model_links, aidb.semantic_models, aidb.metrics, aidb.model_required_filters,
    aidb.model_access, aidb.readable_builds, aidb.rollup_rows, aidb.rollups, aidb.table_notes TO PUBLIC;
GRANT EXECUTE ON FUNCTION aidb.claims, aidb_private.locate, aidb_private.can_read_successor, aidb_private.type_family TO PUBLIC;
GRANT SELECT, INSERT, DELETE ON aidb.materialized_origins TO PUBLIC;
GRANT INSERT ON aidb.origin_definitions TO PUBLIC;

GRANT SELECT ON aidb.tool_definitions, aidb.tools TO aidb_users, aidb_admins;
GRANT EXECUTE ON FUNCTION aidb.get_mcp_tools, aidb_private.param_schema, aidb_private.element_type, aidb_private.enum_labels,
    aidb_private.shaped_param, aidb_private.qualified_type_name, aidb_private.json_kind TO aidb_users;

GRANT SELECT, INSERT, UPDATE, DELETE ON aidb.tool_definitions, aidb.note_definitions, aidb.model_definitions, aidb.metric_definitions TO aidb_admins;
GRANT SELECT (model, name), INSERT, DELETE ON aidb.rollup_builds TO aidb_admins;
GRANT SELECT ON aidb.located_models, aidb.located_notes, aidb.rollup_definitions, aidb.policy_settings TO aidb_admins;
GRANT INSERT ON aidb.rollup_intake TO aidb_admins;
GRANT SELECT ON aidb.agents TO aidb_admins, pg_monitor;
