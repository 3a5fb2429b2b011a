-- Parameter types, defaults, and the JSON Schema that they give.
CREATE EXTENSION mcp_endpoint;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
SET client_min_messages = warning;
CREATE SCHEMA "Shop";
CREATE TYPE "Shop".size AS ENUM ('small', 'large');
CREATE DOMAIN "Shop".sizes AS "Shop".size[];
CREATE DOMAIN "Shop".quantity AS integer CHECK (VALUE > 0);

SELECT written, param ->> 'type', aidb_private.param_schema(param)
FROM unnest(ARRAY['smallint', 'BIGINT', 'float8', 'numeric(10, 2)', 'bool', 'varchar(3)', 'char(2)', 'bit(4)',
                  '"char"', 'text[]', 'int[][]', 'timestamptz', 'uuid', 'point', 'jsonb', 'jsonb[]', 'bytea',
                  'size', '"Shop".size[]', 'sizes', 'Quantity[]']) AS written,
     aidb.tool_param('p', written, 'About') AS param;

SELECT aidb.tool_param('p', 'no_such_type', '');
SELECT aidb.tool_param('p', 'anyelement', '');
SELECT aidb.tool_param('p', 'int; SELECT 1', '');
SELECT aidb.tool_param('größe', 'int', '');
SELECT aidb.tool_param('1st', 'int', '');

-- The search path does not choose between types of one name.
CREATE TYPE public.size AS ENUM ('other');
SELECT aidb.tool_param('p', 'size', '');
DROP TYPE public.size;

-- Defaults
SELECT aidb.tool_param('p', 'int', '', required => false);
SELECT aidb.tool_param('p', 'int', '', default_value => 10);
SELECT aidb.tool_param('p', 'int', '', default_value => '10');
SELECT aidb.tool_param('p', 'int[]', '', default_value => ARRAY[1, 2]);
SET DateStyle = 'SQL, DMY';
SELECT aidb.tool_param('p', 'date', '', default_value => date '2024-03-01');
SELECT aidb.tool_param('p', 'int', '', default_value => 'ten');
SELECT aidb.tool_param('p', 'quantity', '', default_value => 0);

SELECT aidb.create_sql_tool('stock', '', 'SELECT ${size}, ${limit}, ${sold}', aidb.tool_params(
    aidb.tool_param('size', 'size', 'Which size'),
    aidb.tool_param('limit', 'quantity', 'How many', default_value => 10),
    aidb.tool_param('sold', 'boolean', 'Sold ones too', default_value => 'no')));
SELECT statement FROM aidb.tool_definitions;
SELECT input_schema FROM aidb.get_mcp_tools();

-- Labels are read afresh, and a dropped type does not break the list.
ALTER TYPE "Shop".size ADD VALUE 'medium' BEFORE 'large';
SELECT input_schema #> '{properties, size}' FROM aidb.get_mcp_tools();
DROP SCHEMA "Shop" CASCADE;
SELECT input_schema #> '{properties, size}' FROM aidb.get_mcp_tools();

DROP EXTENSION mcp_endpoint;
