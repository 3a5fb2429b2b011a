-- Drafting models from tables.
CREATE EXTENSION mcp_endpoint;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE SCHEMA "Ops";
CREATE DOMAIN "Ops".weight AS real;
CREATE TABLE "Ops".docks (port text, number int, PRIMARY KEY (number, port)) PARTITION BY LIST (port);
CREATE TABLE "Ops".other_docks PARTITION OF "Ops".docks DEFAULT;
CREATE TABLE docks ();
CREATE TABLE "Ops"."Ship.Log" (
    "Id" bigint PRIMARY KEY, follows bigint REFERENCES "Ops"."Ship.Log", port text, dock int,
    "2nd Try" boolean, count text, kg "Ops".weight, seen timestamptz, doc json, tags text[],
    FOREIGN KEY (dock, port) REFERENCES "Ops".docks);
COMMENT ON TABLE "Ops"."Ship.Log" IS 'Arrivals';
COMMENT ON COLUMN "Ops"."Ship.Log".kg IS 'Gross';

SELECT key, jsonb_path_query(value, '$[*]') FROM jsonb_each(aidb.draft_semantic_model('"Ops"."Ship.Log"'));
SELECT aidb.create_semantic_model(aidb.draft_semantic_model(t))
FROM unnest(ARRAY['"Ops"."Ship.Log"', '"Ops".docks', 'docks', 'pg_stat_activity']::regclass[]) AS t;
SELECT aidb.create_semantic_model('{"name": "docks", "source": "docks"}');
SELECT aidb.draft_semantic_model('"Ops"."Ship.Log_pkey"');

-- A key that only partitions declare counts. A key of a table that others inherit from guarantees nothing.
CREATE TABLE "Ops".ports (name text PRIMARY KEY);
ALTER TABLE "Ops".other_docks ADD FOREIGN KEY (port) REFERENCES "Ops".ports;
SELECT aidb.draft_semantic_model('"Ops".docks') -> 'relationships';
CREATE TABLE "Ops".old_ports () INHERITS ("Ops".ports);
SELECT aidb.draft_semantic_model('"Ops".docks') ? 'relationships', aidb.draft_semantic_model('"Ops".ports') ? 'primary_key';
SELECT aidb.create_semantic_model(aidb.draft_semantic_model('"Ops".ports'));
SELECT outline -> 'primary_key' FROM aidb.compiled_models WHERE name = 'ports';

SET client_min_messages = warning;
DROP SCHEMA "Ops" CASCADE;
DROP TABLE docks;
DROP EXTENSION mcp_endpoint;
