-- The view shows its owner every origin, so the author is checked here too.
SELECT origin FROM aidb.materialized_origins WHERE relation = $1::regclass AND table_name = $2 AND author = current_user
