
-- The tables whose rows pg_dump includes, though they belong to an extension.

SELECT pg_extension_config_dump('aidb.tool_definitions', '');
SELECT pg_extension_config_dump('aidb.metric_definitions', '');

-- A restore cannot follow a rename, so the dump has each table's name and owners as they are now.
-- pg_dump puts this text after the table in FROM, where the aliases hide the stored columns.
SELECT pg_extension_config_dump('aidb.model_definitions', $$AS stored (name, written, spec, outline, members, known_owners)
    LEFT JOIN aidb_private.locate(written, known_owners, pinned) ON is_trusted,
    LATERAL (SELECT coalesce(current_name, written), coalesce(current_owners, known_owners)) AS dumped (relation, owners)$$);
SELECT pg_extension_config_dump('aidb.note_definitions', $$AS stored (written, wiki, examples, required_filters, known_owners)
    LEFT JOIN aidb_private.locate(written, known_owners, pinned) ON is_trusted AND NOT (is_renamed AND EXISTS (
        SELECT FROM aidb.note_definitions WHERE relation <> written AND (relation = current_name OR pinned = stored.pinned))),
    LATERAL (SELECT coalesce(current_name, written), coalesce(current_owners, known_owners)) AS dumped (relation, owners)$$);

-- A dropped table would be dumped as a number, which means another table after a restore.
SELECT pg_extension_config_dump('aidb.origin_definitions', $$WHERE EXISTS (
    SELECT FROM pg_catalog.pg_class
    WHERE oid = relation AND relname = table_name AND pg_catalog.pg_get_userbyid(relowner) = author)$$);
