SELECT pg_catalog.json_build_object(
    'name', name,
    'description', listed.description,
    'input_schema', listed.input_schema,
    'read_only', tool.read_only)
FROM aidb.get_mcp_tools() listed
JOIN aidb.tools tool USING (name)
WHERE EXISTS (SELECT FROM aidb.tools) -- Planning the function's body is wasted on an empty catalog.
ORDER BY name COLLATE pg_catalog."C"
