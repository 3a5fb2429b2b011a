DECLARE mcp_endpoint_before SCROLL CURSOR FOR
SELECT /* mcp_endpoint */ oid, relnamespace::pg_catalog.regnamespace, pg_catalog.quote_ident(relname), relkind, relfilenode,
    pg_catalog.pg_get_userbyid(relowner), CURRENT_USER
FROM pg_catalog.pg_class
