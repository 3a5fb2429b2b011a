
-- Defining and building rollups.

-- Returns the keys that a model's pre_aggregations add to its outline.
CREATE OR REPLACE FUNCTION aidb_private.compile_rollups(list jsonb, members jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    path text;
    rollup jsonb;
    entry record;
    taken text[];
    zone text;
    refresh interval;
    compiled jsonb := '[]';
BEGIN
    FOR path, rollup IN SELECT * FROM aidb_private.spec_items('pre_aggregations', list) LOOP
        rollup := aidb_private.ignoring(path, rollup, 'partition_by');
        PERFORM aidb_private.check_object(path, rollup,
            '{"name": "string", "dimensions": "array", "measures": "array", "refresh": "string", "time_zone": "string"}', '{name, measures}');
        PERFORM aidb_private.check_name(path || '.name', rollup ->> 'name', aidb_private.names_in(compiled));
        taken := '{}';
        FOR entry IN SELECT * FROM aidb_private.spec_texts(path || '.dimensions', rollup -> 'dimensions') LOOP
            PERFORM aidb_private.check_choice(entry.path, entry.item, ARRAY(
                SELECT concat_ws('.', own ->> 'name', grain) FROM jsonb_array_elements(members -> 'dimensions') AS own,
                       jsonb_array_elements_text('[null]' || coalesce(own -> 'grains', '[]')) AS grain));
            IF split_part(entry.item, '.', 1) = ANY (taken) THEN
                PERFORM aidb_private.spec_fault(entry.path, format('"%s" is there already', split_part(entry.item, '.', 1)), 'Keep only a grain that makes up the others.');
            END IF;
            taken := taken || split_part(entry.item, '.', 1);
        END LOOP;
        FOR entry IN SELECT * FROM aidb_private.spec_texts(path || '.measures', rollup -> 'measures') LOOP
            PERFORM aidb_private.check_choice(entry.path, entry.item, aidb_private.names_in(members -> 'measures'));
            IF NOT EXISTS (SELECT FROM aidb_private.stored_measures(members, jsonb_build_array(entry.item))) THEN
                RAISE NOTICE '%: "%" cannot be rolled up, so requests for it read the table', entry.path, entry.item;
            END IF;
        END LOOP;

        refresh := aidb_private.as_duration(rollup ->> 'refresh');
        IF rollup ->> 'refresh' <> 'never' AND refresh >= '1s' IS NOT TRUE THEN
            PERFORM aidb_private.spec_fault(path || '.refresh', 'must be a duration of at least 1s, such as 1h, or never');
        END IF;
        zone := coalesce(rollup ->> 'time_zone', 'UTC');
        IF zone <> 'UTC' AND NOT EXISTS (SELECT FROM pg_timezone_names WHERE lower(name) = lower(zone) AND name LIKE '%/%') THEN
            PERFORM aidb_private.spec_fault(path || '.time_zone', 'must be UTC or a region such as Europe/Berlin');
        END IF;
        compiled := compiled || (rollup || jsonb_build_object('time_zone', zone,
            'refresh', CASE rollup ->> 'refresh' WHEN 'never' THEN 'Infinity' ELSE extract(epoch FROM refresh) END));
    END LOOP;
    RETURN CASE compiled WHEN '[]' THEN '{}' ELSE
        jsonb_build_object('rollups', compiled, 'has_rollups', true, 'revision', gen_random_uuid()) END;
END
$$;

-- The aggregates that stand for these measures, for those whose results can be put together again.
-- The text of money and of arrays depends on the reader's settings.
CREATE OR REPLACE FUNCTION aidb_private.stored_measures(members jsonb, names jsonb) RETURNS TABLE (key text, input text, pattern text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT name || '.' || part, coalesce(sql, '1'),
           concat(operators || '.', part) || CASE WHEN (agg, part, sql_type) = ('avg', 'sum', 'double precision') THEN '(%s::float8)' ELSE '(%s)' END
    FROM jsonb_to_recordset(members -> 'measures') AS measure (name text, agg text, sql text, sql_type text, snapshot jsonb, operators text),
         unnest(CASE agg WHEN 'avg' THEN '{sum, count}' ELSE ARRAY[agg] END) AS part
    WHERE names ? name AND snapshot IS NULL AND part IN ('sum', 'count', 'min', 'max') AND aidb_private.dimension_type(sql_type::regtype) IS NOT NULL
      AND NOT EXISTS (SELECT FROM aidb_private.reference_tokens(sql) WHERE reference IS NOT NULL)
$$;

-- What a rollup stores, in the order of its cells: an expression of the table, and a pattern for format() that cuts or aggregates it.
CREATE OR REPLACE FUNCTION aidb_private.rollup_layout(members jsonb, rollup jsonb)
RETURNS TABLE (n bigint, key text, input text, pattern text, grain text, is_dimension boolean)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT row_number() OVER (), * FROM (
        SELECT name, sql,
               CASE WHEN grain IS NULL THEN '%s' WHEN grain = 'hour' THEN 'date_trunc(''hour'', %s)'
                    ELSE format('date_trunc(%L, %%s::timestamp)::date', grain) END, grain, true
        FROM jsonb_array_elements_text(rollup -> 'dimensions') AS entry
        JOIN jsonb_to_recordset(members -> 'dimensions') AS dimension (name text, sql text, sql_type text) ON name = split_part(entry, '.', 1),
        nullif(nullif(split_part(entry, '.', 2), ''), CASE sql_type WHEN 'date' THEN 'day' END) AS grain
        UNION ALL
        SELECT *, NULL, false FROM aidb_private.stored_measures(members, rollup -> 'measures')
    ) AS cells
$$;

-- Why a view of one table could give two roles different values, from its parse tree. Null if it cannot.
-- A function in SQL or PL/pgSQL is not trusted, whatever volatility it claims.
CREATE OR REPLACE FUNCTION aidb_private.caller_dependence(expressions regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
    SELECT reason FROM pg_rewrite, LATERAL (
        SELECT CASE node[1] WHEN 'SUBLINK' THEN 'a subquery' WHEN 'SQLVALUEFUNCTION' THEN 'the current role or time' ELSE lower(node[1]) END
        FROM regexp_matches(ev_action::text, '(?<!\\)\{([A-Z]+)', 'g') AS node
        WHERE node[1] <> ALL ('{QUERY, RTE, RANGETBLENTRY, RTEPERMISSIONINFO, ALIAS, FROMEXPR, RANGETBLREF, TARGETENTRY, VAR, CONST,
            FUNCEXPR, NAMEDARGEXPR, OPEXPR, DISTINCTEXPR, NULLIFEXPR, SCALARARRAYOPEXPR, BOOLEXPR, NULLTEST, BOOLEANTEST, CASEEXPR,
            CASEWHEN, CASETESTEXPR, COALESCEEXPR, MINMAXEXPR, ARRAYEXPR, SUBSCRIPTINGREF, FIELDSELECT, RELABELTYPE, COERCEVIAIO,
            ARRAYCOERCEEXPR, COLLATEEXPR}')
        UNION ALL
        SELECT 'a whole row' WHERE ev_action::text LIKE '%:varattno 0 %'
        UNION ALL
        SELECT 'the function ' || pg_proc.oid::regprocedure
        FROM regexp_matches(ev_action::text, ':(?:op)?funcid (\d+)', 'g') AS called
        JOIN pg_proc ON pg_proc.oid = called[1]::oid
        JOIN pg_language ON pg_language.oid = prolang,
        LATERAL (SELECT pronamespace = 'pg_catalog'::regnamespace) AS origin (is_built_in)
        WHERE NOT has_function_privilege('public', pg_proc.oid, 'EXECUTE') OR NOT (
            provolatile = 'i' AND (is_built_in OR lanname IN ('internal', 'c'))
            -- These depend only on the time zone and styles, which a build and a request both set.
            OR is_built_in AND proname ~ '^(date|date_trunc|date_part|extract|time|timestamp|timestamptz|timezone|concat|concat_ws|textanycat|anytextcat)$|^timestamptz_|_timestamptz$')
    ) AS found (reason)
    WHERE ev_class = expressions LIMIT 1
$$;

-- Raises object_not_in_prerequisite_state, with the reason, if the rollup cannot be used.
CREATE OR REPLACE FUNCTION aidb_private.build_rollup(defined aidb.rollup_definitions) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET jit = off SET standard_conforming_strings = on
SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET extra_float_digits = 3 SET bytea_output = hex SET TimeZone = 'UTC' AS $$
DECLARE
    members jsonb := (SELECT members FROM aidb.model_definitions WHERE name = defined.model AND outline ->> 'revision' = defined.revision);
    reason text;
    inputs text;
    outputs text;
    groups text;
    texts text;
    cells jsonb;
    columns jsonb;
BEGIN
    PERFORM set_config('TimeZone', defined.rollup ->> 'time_zone', true);
    reason := coalesce(
        (SELECT format('the dimension "%s" needs another model', min(key))
         FROM aidb_private.rollup_layout(members, defined.rollup), aidb_private.reference_tokens(input) WHERE reference IS NOT NULL HAVING count(*) > 0),
        (SELECT 'none of its measures can be rolled up' WHERE NOT EXISTS (SELECT FROM aidb_private.stored_measures(members, defined.rollup -> 'measures'))),
        (WITH RECURSIVE below (part) AS (SELECT defined.relation::oid UNION SELECT inhrelid FROM below JOIN pg_inherits ON inhparent = part)
         SELECT 'a foreign partition can show each role other rows' FROM below JOIN pg_foreign_table ON ftrelid = part LIMIT 1));
    IF reason IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = reason;
    END IF;

    SELECT string_agg(format('%s AS c%s', aidb_private.bracketed(key, input), n), ', '),
           string_agg(format(pattern, 'c' || n) || ' AS c' || n, ', ' ORDER BY n),
           -- Values that are equal but spelled differently, such as 1.0 and 1.00, stay apart: a filter may test their text.
           'GROUP BY ' || string_agg(n || CASE WHEN grain IS NULL THEN format(', concat(c%s) COLLATE "C"', n) ELSE '' END, ', ')
                          FILTER (WHERE is_dimension),
           string_agg(format('CASE WHEN num_nulls(c%s) = 0 THEN concat(c%1$s) END', n), ', ' ORDER BY n)
    INTO inputs, outputs, groups, texts FROM aidb_private.rollup_layout(members, defined.rollup);
    -- As views, the expressions can be examined before they run, and what runs is what was examined.
    EXECUTE format('CREATE TEMP VIEW rollup_inputs AS SELECT %s FROM %s AS %s', inputs, defined.relation, aidb_private.model_alias(defined.model));
    -- The view holds a lock from here on. Until now, another table could take the name.
    IF NOT EXISTS (SELECT FROM pg_rewrite JOIN pg_depend ON objid = pg_rewrite.oid
                   WHERE ev_class = to_regclass('pg_temp.rollup_inputs') AND refobjid = defined.relation) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'its table has been replaced';
    END IF;
    EXECUTE format('CREATE TEMP VIEW rollup_outputs AS SELECT %s FROM pg_temp.rollup_inputs %s', outputs, groups);
    reason := aidb_private.caller_dependence(to_regclass('pg_temp.rollup_inputs'));
    IF reason IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('it uses %s, whose result can depend on the caller', reason);
    END IF;

    SELECT coalesce(jsonb_object_agg(attnum, concat_ws(' ', attname, atttypid, atttypmod, attcollation)), '{}') INTO columns
    FROM pg_rewrite
    JOIN pg_depend ON (classid, objid, refclassid) = ('pg_rewrite'::regclass, pg_rewrite.oid, 'pg_class'::regclass)
    JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
    WHERE ev_class = to_regclass('pg_temp.rollup_inputs') AND attrelid = defined.relation;
    SELECT jsonb_object_agg(key, jsonb_build_object('grain', grain, 'sql_type', sql_type, 'sql',
        format('(cells[%s]::%s%s)', n, format_type(sql_type, -1), ' COLLATE ' || nullif(attcollation, 0)::regcollation))) INTO cells
    FROM aidb_private.rollup_layout(members, defined.rollup)
    JOIN pg_attribute ON attrelid = to_regclass('pg_temp.rollup_outputs') AND attnum = n,
    aidb_private.expression_type(key, 'SELECT FROM pg_temp.rollup_outputs WHERE', 'c' || n) AS sql_type;

    DELETE FROM aidb.rollup_builds WHERE (model, name) = (defined.model, defined.name);
    EXECUTE format($sql$
        WITH built AS (SELECT ARRAY[%s] AS cells FROM pg_temp.rollup_outputs),
        build AS (
            INSERT INTO aidb.rollup_builds (id, model, name, revision, relation, columns, cells, as_of, rows, bytes)
            SELECT $1, $2, $3, $4, $5, $6, $7, $8, count(*), coalesce(sum(pg_column_size(built)), 0) FROM built)
        INSERT INTO aidb.rollup_intake SELECT $1, cells FROM built$sql$, texts)
    USING gen_random_uuid(), defined.model, defined.name, defined.revision, defined.relation, columns, cells,
          CASE current_setting('transaction_isolation') WHEN 'read committed' THEN clock_timestamp() ELSE now() END;
    DROP VIEW pg_temp.rollup_outputs, pg_temp.rollup_inputs;
END
$$;

CREATE OR REPLACE FUNCTION aidb.refresh_rollups(everything boolean DEFAULT false)
RETURNS TABLE (model text, name text, rows bigint, problem text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_column
DECLARE
    defined aidb.rollup_definitions;
BEGIN
    -- One refresh at a time. Readers do not wait for this lock.
    LOCK aidb.rollup_builds IN SHARE ROW EXCLUSIVE MODE;
    DELETE FROM aidb.rollup_builds WHERE (model, name) NOT IN (SELECT model, name FROM aidb.rollup_definitions WHERE obstacle IS NULL);
    FOR defined IN
        SELECT listed.* FROM aidb.rollup_definitions AS listed JOIN aidb.rollups USING (model, name)
        WHERE obstacle IS NULL AND (everything OR problem IS NOT NULL) ORDER BY model, name
    LOOP
        BEGIN
            PERFORM aidb_private.build_rollup(defined);
            RETURN QUERY SELECT model COLLATE "default", name COLLATE "default", rows, problem COLLATE "default"
                         FROM aidb.rollups WHERE (model, name) = (defined.model, defined.name);
        EXCEPTION WHEN OTHERS THEN
            RETURN QUERY VALUES (defined.model COLLATE "default", defined.name COLLATE "default", NULL::bigint, SQLERRM);
            -- A caller that cannot read the table must not take the rollup from those who can.
            CONTINUE WHEN SQLSTATE = '42501';
            DELETE FROM aidb.rollup_builds WHERE (model, name) = (defined.model, defined.name);
            -- Postgres's own message may quote a value, so only this caller gets it.
            INSERT INTO aidb.rollup_builds (id, model, name, revision, relation, columns, failure)
            VALUES (gen_random_uuid(), defined.model, defined.name, defined.revision, defined.relation, '{}',
                    CASE SQLSTATE WHEN '55000' THEN SQLERRM ELSE format('its build failed with SQLSTATE %s', SQLSTATE) END);
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION aidb.refresh_rollups IS 'Builds the rollups that are missing or due, or with everything all of them';
