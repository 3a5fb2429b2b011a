-- Describes the types in $1 and every type inside them, as one JSON array.
--
-- This runs under the caller's search_path, so every name is qualified. The
-- walk keeps a whole level in one array: with a row per type, the planner's
-- estimate would grow with $1 and the catalogs until it turned on JIT.
-- Levels are sorted so that UNION ends the walk even if a type holds itself,
-- which some releases allow by way of a multirange.
WITH RECURSIVE level (oids) AS (
    SELECT $1::pg_catalog.oid[]
  UNION
    SELECT ARRAY(
        SELECT part
        FROM (
            SELECT CASE
                WHEN t.typtype OPERATOR(pg_catalog.=) 'd' THEN t.typbasetype
                WHEN t.typtype OPERATOR(pg_catalog.=) 'r' THEN
                    (SELECT rngsubtype FROM pg_catalog.pg_range WHERE rngtypid OPERATOR(pg_catalog.=) t.oid)
                WHEN t.typtype OPERATOR(pg_catalog.=) 'm' THEN
                    (SELECT rngsubtype FROM pg_catalog.pg_range WHERE rngmultitypid OPERATOR(pg_catalog.=) t.oid)
                ELSE t.typelem
            END
            FROM pg_catalog.pg_type t
            WHERE t.oid OPERATOR(pg_catalog.=) ANY (level.oids)
          UNION
            SELECT a.atttypid
            FROM pg_catalog.pg_attribute a
            WHERE a.attnum OPERATOR(pg_catalog.>) 0
              AND a.attrelid OPERATOR(pg_catalog.=) ANY (ARRAY(
                  SELECT t.typrelid FROM pg_catalog.pg_type t WHERE t.oid OPERATOR(pg_catalog.=) ANY (level.oids)))
        ) AS parts (part)
        WHERE part OPERATOR(pg_catalog.<>) 0::pg_catalog.oid
        ORDER BY part)
    FROM level
    WHERE pg_catalog.cardinality(level.oids) OPERATOR(pg_catalog.>) 0
)
SELECT pg_catalog.to_json(ARRAY(
    SELECT COALESCE(
        (SELECT pg_catalog.json_build_object(
            'oid', t.oid::pg_catalog.int8,
            'name', CASE
                WHEN n.nspname OPERATOR(pg_catalog.=) 'pg_catalog' THEN pg_catalog.quote_ident(t.typname)
                ELSE pg_catalog.format('%I.%I', n.nspname, t.typname)
            END,
            'kind', CASE
                WHEN t.typtype OPERATOR(pg_catalog.=) 'c' THEN 'composite'
                WHEN t.typtype OPERATOR(pg_catalog.=) 'd' THEN 'domain'
                WHEN t.typtype OPERATOR(pg_catalog.=) 'r' THEN 'range'
                WHEN t.typtype OPERATOR(pg_catalog.=) 'm' THEN 'multirange'
                -- An enum is sent as its label.
                WHEN t.typtype OPERATOR(pg_catalog.=) 'e' THEN 'text'
                WHEN io.output OPERATOR(pg_catalog.=) 'array_out' THEN 'array'
                -- citext, for one, declares the C functions of text under its own names.
                WHEN io.output OPERATOR(pg_catalog.=) 'textout' AND io.send OPERATOR(pg_catalog.=) 'textsend' THEN 'text'
                ELSE 'other'
            END,
            'delimiter', pg_catalog.ascii(t.typdelim::pg_catalog.text),
            'parts', CASE
                WHEN t.typtype OPERATOR(pg_catalog.=) 'c' THEN fields.types
                WHEN t.typtype OPERATOR(pg_catalog.=) 'd' THEN ARRAY[t.typbasetype]
                WHEN t.typtype OPERATOR(pg_catalog.=) 'r' THEN
                    ARRAY(SELECT rngsubtype FROM pg_catalog.pg_range WHERE rngtypid OPERATOR(pg_catalog.=) t.oid)
                WHEN t.typtype OPERATOR(pg_catalog.=) 'm' THEN
                    ARRAY(SELECT rngsubtype FROM pg_catalog.pg_range WHERE rngmultitypid OPERATOR(pg_catalog.=) t.oid)
                WHEN io.output OPERATOR(pg_catalog.=) 'array_out' THEN ARRAY[t.typelem]
            END::pg_catalog.int8[],
            'fields', fields.names)
         FROM pg_catalog.pg_type t,
              LATERAL (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid OPERATOR(pg_catalog.=) t.typnamespace) n,
              -- Language 12 is "internal", where prosrc is the name of a C function of the server.
              LATERAL (SELECT
                  (SELECT prosrc FROM pg_catalog.pg_proc
                   WHERE oid OPERATOR(pg_catalog.=) t.typoutput::pg_catalog.oid AND prolang OPERATOR(pg_catalog.=) '12'),
                  (SELECT prosrc FROM pg_catalog.pg_proc
                   WHERE oid OPERATOR(pg_catalog.=) t.typsend::pg_catalog.oid AND prolang OPERATOR(pg_catalog.=) '12')
                  OFFSET 0) AS io (output, send),
              LATERAL (SELECT pg_catalog.array_agg(atttypid ORDER BY attnum), pg_catalog.array_agg(attname ORDER BY attnum)
                       FROM pg_catalog.pg_attribute
                       WHERE attrelid OPERATOR(pg_catalog.=) t.typrelid AND attnum OPERATOR(pg_catalog.>) 0 AND NOT attisdropped
              ) AS fields (types, names)
         WHERE t.oid OPERATOR(pg_catalog.=) wanted.oid),
        -- Every OID gets an answer, so a caller that retries cannot loop.
        pg_catalog.json_build_object('oid', wanted.oid::pg_catalog.int8, 'kind', 'dropped'))
    FROM pg_catalog.unnest(ARRAY(SELECT DISTINCT pg_catalog.unnest(oids) FROM level)) AS wanted (oid)))
