note AS MATERIALIZED (
    SELECT relation::oid AS noted, wiki, examples, required_filters, columns FROM aidb.table_notes
),
required_filter AS MATERIALIZED (
    SELECT noted AS filtered, unnest(required_filters) AS filter FROM note
    UNION
    SELECT relation::oid, unnest(required_filters) FROM aidb.model_required_filters
)
