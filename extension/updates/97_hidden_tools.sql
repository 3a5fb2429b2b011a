
DO $$
DECLARE
    hidden text;
BEGIN
    FOR hidden IN SELECT name FROM aidb.tool_definitions WHERE name = ANY (aidb_private.builtin_tool_names()) ORDER BY name LOOP
        RAISE WARNING 'tool "%" is no longer offered, since a built-in tool has that name', hidden
            USING HINT = 'It is still stored. Rename it with UPDATE aidb.tool_definitions SET name = ... WHERE name = ....';
    END LOOP;
END
$$;
