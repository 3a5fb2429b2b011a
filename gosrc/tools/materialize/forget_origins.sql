-- Deletes the caller's origin for the name $1, and any whose table was dropped or renamed.
DELETE FROM aidb.materialized_origins
WHERE author OPERATOR(pg_catalog.=) current_user
  AND (table_name OPERATOR(pg_catalog.=) $1::pg_catalog.name OR NOT EXISTS (
      SELECT FROM pg_catalog.pg_class
      WHERE oid OPERATOR(pg_catalog.=) relation::pg_catalog.oid AND relname OPERATOR(pg_catalog.=) table_name))
