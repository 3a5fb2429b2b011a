
-- What can be read through what. These functions only look at the catalogs.

-- A view, a function or an operator reads what it names, a parent its children, and a generated column its inputs.
CREATE OR REPLACE FUNCTION aidb_private.readings()
RETURNS TABLE (reader oid, reader_column name, source oid, source_column name, whole_rows boolean, is_parent boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT coalesce(ev_class, adrelid, objid), generated.attname, refobjid, input.attname,
           -- Postgres records no dependency for a whole row, as in to_jsonb(t). That of a join has type record.
           coalesce(ev_action, prosqlbody)::text ~ format(':varattno 0 :vartype (%s|2249) ', source.reltype), false
    FROM pg_depend
    LEFT JOIN pg_rewrite AS rule ON (classid, objid) = (rule.tableoid, rule.oid)
    LEFT JOIN pg_proc AS proc ON (classid, objid) = (proc.tableoid, proc.oid)
    LEFT JOIN pg_attrdef AS formula ON (classid, objid) = (formula.tableoid, formula.oid)
    LEFT JOIN pg_attribute AS generated ON (generated.attrelid, generated.attnum) = (adrelid, adnum) AND attgenerated <> ''
    LEFT JOIN pg_class AS source ON (refclassid, refobjid) = (source.tableoid, source.oid)
    LEFT JOIN pg_attribute AS input ON (input.attrelid, input.attnum) = (source.oid, refobjsubid)
    WHERE refclassid = ANY ('{pg_class, pg_proc, pg_operator}'::regclass[]) AND objid >= 16384
      AND (classid = ANY ('{pg_proc, pg_operator}'::regclass[]) OR ev_type = '1' AND refobjid <> ev_class
           OR generated.attname IS NOT NULL AND refobjid = adrelid)
    UNION ALL
    SELECT inhparent, NULL, inhrelid, NULL, true, true FROM pg_inherits
$$;

-- The relations through which rows get past row security. is_certain is false if that depends on a function
-- whose body Postgres does not track, and whose result the relation stores or gets with another role's rights.
CREATE OR REPLACE FUNCTION aidb_private.bypasses() RETURNS TABLE (relation regclass, is_certain boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE readings AS MATERIALIZED (
        SELECT DISTINCT reader, source FROM aidb_private.readings() WHERE reader <> source
    ), runs_query (pattern) AS (
        -- A call of a built-in function that takes its query as text. Postgres records no dependency on those.
        SELECT format(':funcid (%s) ', string_agg(oid::text, '|')) FROM pg_proc WHERE oid < 16384 AND proname ~ '_to_xml|^ts_stat$'
    ), secured (object, as_caller) AS (
        SELECT oid, true FROM pg_class WHERE relrowsecurity
        UNION
        SELECT inhrelid, false FROM secured JOIN pg_inherits ON inhparent = object
    ), reached (object, as_caller, is_certain) AS (
        SELECT *, true FROM secured
        UNION
        SELECT ev_class, relkind = 'v', false FROM pg_rewrite JOIN pg_class ON pg_class.oid = ev_class
        WHERE ev_class >= 16384 AND ev_type = '1' AND ev_action::text ~ (TABLE runs_query)
        UNION
        SELECT oid, NOT prosecdef, false FROM pg_proc
        WHERE oid >= 16384 AND prokind = 'f' AND provolatile <> 'i' AND (prosqlbody IS NULL OR prosqlbody::text ~ (TABLE runs_query))
          -- An extension's function that returns rows may run a query, as crosstab does.
          AND (proretset OR NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (pg_proc.tableoid, oid, 'e')))
        UNION
        SELECT reader, as_caller AND CASE
            WHEN relkind IS NULL THEN prosecdef IS NOT TRUE
            WHEN relkind = 'v' THEN NOT is_certain OR EXISTS (
                SELECT FROM pg_options_to_table(reloptions) WHERE CASE option_name WHEN 'security_invoker' THEN option_value::boolean END)
            ELSE false END, is_certain
        FROM reached JOIN readings ON source = object
        LEFT JOIN pg_class ON pg_class.oid = reader
        LEFT JOIN pg_proc ON pg_proc.oid = reader
        WHERE relrowsecurity IS NOT TRUE
    )
    SELECT object::regclass, bool_or(is_certain) FROM reached JOIN pg_class ON oid = object
    WHERE NOT as_caller AND relnamespace <> 'aidb'::regnamespace GROUP BY object
$$;

-- The writes to other relations that reach rows past row security. A rule or a foreign key's action has its
-- owner's rights. A step with no privilege passes any write on, as a view and a parent do.
CREATE OR REPLACE FUNCTION aidb_private.write_bypasses() RETURNS TABLE (relation regclass, privilege text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE secured AS (
        SELECT oid FROM pg_class WHERE relrowsecurity UNION SELECT relation FROM aidb_private.bypasses() WHERE is_certain
    ), steps AS (
        SELECT * FROM (
            SELECT confrelid, 'DELETE', conrelid FROM pg_constraint WHERE confdeltype IN ('c', 'n', 'd')
            -- A new key leaves a row as it was, unless a policy reads that key: the row may then go to another tenant.
            UNION SELECT confrelid, 'UPDATE', conrelid FROM pg_constraint JOIN pg_depend ON refobjid = conrelid AND refobjsubid = ANY (conkey)
            WHERE confupdtype IN ('c', 'n', 'd') AND classid = 'pg_policy'::regclass
            UNION SELECT inhparent, NULL, inhrelid FROM pg_inherits
            UNION SELECT ev_class, CASE ev_type WHEN '2' THEN 'UPDATE' WHEN '3' THEN 'INSERT' WHEN '4' THEN 'DELETE' END, refobjid
            FROM pg_rewrite AS rule JOIN pg_depend ON (classid, objid, refclassid) = (rule.tableoid, rule.oid, 'pg_class'::regclass)
        ) AS found (written, privilege, target) WHERE written <> target AND written NOT IN (TABLE secured)
    ), reached (object, privilege) AS (
        SELECT written, privilege FROM steps WHERE privilege IS NOT NULL AND target IN (TABLE secured)
        UNION
        SELECT written, coalesce(steps.privilege, reached.privilege) FROM reached JOIN steps ON target = object
    )
    SELECT object::regclass, privilege FROM reached WHERE pg_relation_is_updatable(object, false) > 0
$$;

-- The tables and columns that are named, and all that shows their contents. A null column stands for the whole.
CREATE OR REPLACE FUNCTION aidb_private.hidden(names text[]) RETURNS TABLE (relation regclass, column_name name, is_named boolean)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    entry text;
    parts name[] COLLATE "C";
    tables oid[];
    columns name[] COLLATE "C";
BEGIN
    FOR entry, parts IN SELECT given, parse_ident(given) FROM unnest(names) AS given LOOP
        relation := (
            SELECT class.oid FROM pg_class AS class JOIN pg_namespace ON pg_namespace.oid = relnamespace
            WHERE (nspname, relname) = (parts[1], parts[2]) AND relkind IN ('r', 'p', 'v', 'm', 'f') AND (cardinality(parts) = 2
               OR cardinality(parts) = 3 AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = class.oid AND attname = parts[3] AND attnum > 0)));
        IF relation IS NULL THEN
            RAISE undefined_object USING
                MESSAGE = format('cannot hide "%s", which does not exist', entry),
                HINT = 'Write schema.table or schema.table.column, with double quotes where SQL needs them.';
        END IF;
        tables := tables || relation::oid;
        columns := columns || parts[3];
    END LOOP;
    RETURN QUERY WITH RECURSIVE family (object, part) AS (
        SELECT * FROM unnest(tables, columns) UNION SELECT inhrelid, part FROM family JOIN pg_inherits ON inhparent = object
    ), readings AS MATERIALIZED (
        SELECT * FROM aidb_private.readings() WHERE tables IS NOT NULL
    ), shown (object, part) AS (
        TABLE family
        UNION
        SELECT reader, CASE WHEN is_parent THEN part ELSE reader_column END FROM shown JOIN readings ON source = object
        WHERE part IS NULL OR part = source_column
           OR whole_rows AND (NOT is_parent OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = reader AND attname = part))
    )
    SELECT object::regclass, part, object = ANY (tables) FROM shown JOIN pg_class ON oid = object;
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.secured_schemas() RETURNS SETOF oid
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT relnamespace FROM pg_class
    WHERE relnamespace <> 'aidb'::regnamespace AND (relrowsecurity OR oid IN (SELECT relation FROM aidb_private.bypasses() WHERE is_certain))
$$;
