-- The settings' definitions, which are the same whether or not the library is preloaded.
LOAD 'mcp_endpoint';
\set VERBOSITY terse

SELECT substr(name, length('edb.endpoints_mcp_') + 1) AS name, vartype, boot_val, unit, min_val, max_val, context
FROM pg_settings WHERE starts_with(name, 'edb.endpoints_mcp_') ORDER BY name COLLATE "C";

SET edb.endpoints_mcp_max_connections = 1;
ALTER SYSTEM SET edb.endpoints_mcp_port = 65536;
ALTER SYSTEM SET edb.endpoints_mcp_log_calls = 'some';

-- The prefix stays open to other extensions.
SET edb.something_else = 'on';

CREATE ROLE regress_user;
SET ROLE regress_user;
SELECT count(*) AS visible FROM pg_settings WHERE starts_with(name, 'edb.endpoints_mcp_');
\set VERBOSITY sqlstate
SET edb.endpoints_mcp_max_rows = 1;
SHOW edb.endpoints_mcp_tls_key;
SHOW edb.endpoints_mcp_import_dir;
SHOW edb.endpoints_mcp_import_urls;
RESET ROLE;
DROP ROLE regress_user;
