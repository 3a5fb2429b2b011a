
-- From 0.1.0: the changes that running the files in extension/sql again does not make.

-- A view takes this table's name. The rows move to a new table, since a grant on
-- the old one showed a role only its own rows, and would now show it everyone's.
CREATE TABLE aidb.origin_definitions (
    relation regclass NOT NULL,
    table_name name NOT NULL,
    author name NOT NULL,
    origin json NOT NULL,
    PRIMARY KEY (relation, author)
);
INSERT INTO aidb.origin_definitions TABLE aidb.materialized_origins;
ALTER EXTENSION mcp_endpoint DROP TABLE aidb.materialized_origins;
DROP TABLE aidb.materialized_origins;

DROP FUNCTION aidb.operand_type;
