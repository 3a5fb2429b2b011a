-- The statement that starts with $3 and indexes the key $4, of type $1, for a pattern if $2 and else for its type's own operators.
SELECT to_json(CASE
    WHEN $2::boolean THEN CASE WHEN typcategory = 'S' THEN coalesce(
        (SELECT format('%s USING gin (%s %s.gin_trgm_ops)', $3::text, $4::text, extnamespace::regnamespace) FROM pg_extension WHERE extname = 'pg_trgm'),
        format('%s USING gin (%s gin_trgm_ops) /* needs CREATE EXTENSION pg_trgm */', $3, $4)) END
    ELSE $3 || ' USING ' || CASE typcategory WHEN 'A' THEN 'gin' WHEN 'R' THEN 'gist' WHEN 'S' THEN NULL ELSE (
        SELECT min(amname) FROM pg_opclass JOIN pg_am ON pg_am.oid = opcmethod
        WHERE opcdefault AND opcintype IN (type.oid, typbasetype) AND amname IN ('gin', 'gist')) END || ' (' || $4 || ')'
END)
FROM pg_type AS type WHERE oid = $1::oid
