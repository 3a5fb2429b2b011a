note (noted, wiki, examples) AS (SELECT NULL::oid, NULL::text, NULL::text[] WHERE false),
required_filter (filtered, filter) AS (SELECT NULL::oid, NULL::text WHERE false)
