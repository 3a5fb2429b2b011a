-- The schema for materialized tables, and who may touch an origin.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse
SET client_min_messages = warning;

CREATE SCHEMA materialized;
\set VERBOSITY default
\set SHOW_CONTEXT never
CREATE EXTENSION mcp_endpoint;
\set VERBOSITY terse
DROP SCHEMA materialized;

CREATE ROLE regress_owner;
CREATE ROLE regress_member IN ROLE regress_owner, pg_read_all_data, pg_write_all_data;
CREATE ROLE regress_other;
ALTER DEFAULT PRIVILEGES GRANT CREATE ON SCHEMAS TO PUBLIC, regress_other;
CREATE EXTENSION mcp_endpoint;
ALTER DEFAULT PRIVILEGES REVOKE CREATE ON SCHEMAS FROM PUBLIC, regress_other;
SELECT has_schema_privilege('regress_other', 'materialized', 'USAGE'),
       has_schema_privilege('regress_other', 'materialized', 'CREATE'),
       has_schema_privilege('regress_other', 'aidb', 'CREATE');
GRANT CREATE ON SCHEMA materialized TO regress_owner, regress_other;

SET ROLE regress_owner;
CREATE TABLE materialized.kept ();
INSERT INTO aidb.materialized_origins VALUES ('materialized.kept', 'kept', current_user, '{"sql": "SELECT"}');
SELECT * FROM aidb.materialized_origins;

-- An origin cannot be left for somebody else, or for a table that is yet to come.
INSERT INTO aidb.materialized_origins VALUES ('materialized.kept', 'kept', 'regress_other', '{}');
INSERT INTO aidb.materialized_origins VALUES (4000000000, 'later', current_user, '{}');
UPDATE aidb.materialized_origins SET author = 'regress_other';
SELECT * FROM aidb.origin_definitions;

-- Neither membership nor the right to all data can change it.
SET ROLE regress_member;
SELECT count(*) FROM aidb.materialized_origins;
INSERT INTO aidb.materialized_origins VALUES ('materialized.kept', 'kept', current_user, '{}');
UPDATE aidb.materialized_origins SET origin = '{}';
DELETE FROM aidb.materialized_origins;
INSERT INTO aidb.origin_definitions VALUES ('materialized.kept', 'kept', 'regress_owner', '{}');
UPDATE aidb.origin_definitions SET origin = '{}';
DELETE FROM aidb.origin_definitions;
RESET ROLE;
SELECT origin FROM aidb.materialized_origins;

-- After a change of owner nobody sees it.
ALTER TABLE materialized.kept OWNER TO regress_other;
SET ROLE regress_owner;
SELECT count(*) FROM aidb.materialized_origins;
SET ROLE regress_other;
SELECT count(*) FROM aidb.materialized_origins;

-- Once the table is gone, its author can clear it away.
DROP TABLE materialized.kept;
SET ROLE regress_owner;
DELETE FROM aidb.materialized_origins RETURNING table_name;
RESET ROLE;

DROP EXTENSION mcp_endpoint;
DROP ROLE regress_owner, regress_member, regress_other;
