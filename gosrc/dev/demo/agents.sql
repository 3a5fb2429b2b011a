-- Two agents. Their grants alone decide what each can do.
CREATE EXTENSION mcp_endpoint;

CREATE ROLE reader LOGIN IN ROLE aidb_users;
CREATE ROLE writer LOGIN IN ROLE aidb_users;

GRANT USAGE ON SCHEMA shop TO reader, writer;
GRANT SELECT ON ALL TABLES IN SCHEMA shop TO reader, writer;
GRANT INSERT ON shop.orders TO writer;
