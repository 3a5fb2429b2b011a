-- Whether Postgres's hint $3 names a column of the statement's tables that the caller has no grant on.
SELECT to_json(EXISTS (
    SELECT FROM meant JOIN attribute ON attrelid = id
    WHERE strpos($3, '.' || attname || '"') > 0 AND NOT has_column_privilege(id, attnum, 'SELECT, INSERT, UPDATE, REFERENCES')))
