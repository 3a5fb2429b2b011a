note (noted, wiki, examples, columns) AS (SELECT NULL::oid, NULL::text, NULL::text[], NULL::jsonb WHERE false),
required_filter (filtered, filter) AS (SELECT NULL::oid, NULL::text WHERE false)
