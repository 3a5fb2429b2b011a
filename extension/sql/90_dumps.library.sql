
-- The tables whose rows pg_dump includes, though they belong to an extension.
-- A dropped table would be dumped as a number, which means another table after
-- a restore, so rows that name one are left out.

SELECT pg_extension_config_dump('aidb.tool_definitions', '');
SELECT pg_extension_config_dump('aidb.model_definitions',
    'WHERE EXISTS (SELECT FROM pg_catalog.pg_class WHERE oid = relation)');
SELECT pg_extension_config_dump('aidb.metric_definitions', '');
SELECT pg_extension_config_dump('aidb.note_definitions',
    'WHERE EXISTS (SELECT FROM pg_catalog.pg_class WHERE oid OPERATOR(pg_catalog.=) relation)');
SELECT pg_extension_config_dump('aidb.origin_definitions', $$WHERE EXISTS (
    SELECT FROM pg_catalog.pg_class
    WHERE oid = relation AND relname = table_name AND pg_catalog.pg_get_userbyid(relowner) = author)$$);
