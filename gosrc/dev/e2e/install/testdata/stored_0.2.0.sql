-- What 0.2.0 added: a rollup, and a dimension that names another model's.
SELECT aidb.create_semantic_model(aidb.draft_semantic_model('visits')
    || '{"pre_aggregations": [{"name": "daily", "dimensions": ["day"], "measures": ["count"], "refresh": "1 day"}]}');
SELECT aidb.refresh_rollups();

CREATE TABLE calls (id int PRIMARY KEY, visit int REFERENCES visits);
GRANT SELECT ON calls TO owner;
SELECT aidb.create_semantic_model(aidb.draft_semantic_model('calls') || '{"dimensions": [{"name": "visited", "expr": "{visits.day}"}]}');
