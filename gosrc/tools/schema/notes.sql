note AS NOT MATERIALIZED (
    SELECT relation::oid AS noted, wiki, examples FROM aidb.table_notes
),
required_filter AS MATERIALIZED (
    SELECT relation::oid AS filtered, unnest(required_filters) AS filter FROM aidb.table_notes
    UNION
    SELECT relation::oid, unnest(required_filters) FROM aidb.model_required_filters
)
