-- After definitions.sql: a related model, and what the materialize tool left for role owner.
CREATE TABLE visits (id int PRIMARY KEY, sale int REFERENCES sales, day date);
INSERT INTO visits VALUES (1, 1, '2025-01-05'), (2, 1, '2025-01-06'), (3, 2, '2025-02-01');
SELECT aidb.create_semantic_model(aidb.draft_semantic_model('visits'));

RESET ROLE;
GRANT SELECT ON sales, visits TO owner;
GRANT CREATE ON SCHEMA materialized TO owner;
SET ROLE owner;
CREATE TABLE materialized.kept AS TABLE public.sales;
INSERT INTO aidb.materialized_origins VALUES ('materialized.kept', 'kept', 'owner', '{"sql":"TABLE public.sales"}');
