-- Makes up the index $1. This runs under the caller's search path.
SELECT pg_catalog.json_build_object('name', made.indexname, 'estimated_bytes', (
    -- hypopg would size an index on a partitioned table by the parent, which is empty.
    SELECT @extschema@.hypopg_relation_size(made.indexrelid)
    FROM @extschema@.hypopg() AS known JOIN pg_catalog.pg_class ON oid OPERATOR(pg_catalog.=) known.indrelid
    WHERE known.indexrelid OPERATOR(pg_catalog.=) made.indexrelid AND relkind OPERATOR(pg_catalog.<>) 'p'))
FROM @extschema@.hypopg_create_index($1::pg_catalog.text) AS made
