
-- Queries search only pg_catalog, where citext, say, would be compared as text. So Postgres reads an expression with
-- the schemas of such types on the search path too, and writes it back with the schema of each operator that it chose.

-- calls are its functions and operators, since the text does not show them all.
CREATE OR REPLACE FUNCTION aidb_private.read_back(expression text, tables text, schemas text, OUT written text, OUT calls oid[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on SET quote_all_identifiers = off
SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET extra_float_digits = 3 SET client_min_messages = warning AS $$
BEGIN
    EXECUTE format('SET LOCAL search_path = %s; CREATE TEMP VIEW aidb_probe AS SELECT %s AS probe FROM %s; SET LOCAL search_path = pg_catalog, pg_temp',
                   concat_ws(', ', 'pg_catalog', schemas, 'pg_temp'), expression, tables);
    written := substring(pg_get_viewdef(to_regclass('pg_temp.aidb_probe')) FROM '^ SELECT\s+(.*?)(?: AS probe)?\n   FROM [^\n]*(?:,\n[^\n]*)?;$');
    calls := ARRAY(SELECT called[1] FROM pg_rewrite, regexp_matches(ev_action::text, ':(?:opno|funcid|aggfnoid|winfnoid) (\d+)', 'g') AS called
                   WHERE ev_class = to_regclass('pg_temp.aidb_probe'));
    DROP VIEW pg_temp.aidb_probe;
END
$$;

-- Returns a checked expression of the tables, changed if need be so that it uses its types' own operators.
-- Where the author's text is what runs, it may not change, and is refused instead.
CREATE OR REPLACE FUNCTION aidb_private.with_own_operators(path text, expression text, tables text, relations regclass[], may_change boolean)
RETURNS text LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    -- A view takes no parameters and keeps no comments, so parameters and references need other stand-ins.
    probe text := regexp_replace(regexp_replace(expression, '/\*(\{[^{}]*\})\*/\((NULL::[^*]*)\)/\*\*/', '(SELECT \2 WHERE ''\1'' IS NULL)', 'g'),
                                 CASE WHEN may_change THEN '$.' ELSE '\(\$\d+\)' END, 'NULL', 'g');
    schemas text;
    plain record;
    own record;
BEGIN
    -- Such a value comes from a column, a cast, a subquery, or a function outside pg_catalog.
    SELECT string_agg(DISTINCT oprnamespace::regnamespace::text, ', ') INTO schemas FROM pg_operator JOIN pg_type ON pg_type.oid = oprleft
    WHERE oprname = '=' AND oprnamespace <> 'pg_catalog'::regnamespace AND (
        expression ~* '\m(select|table)\M|[.]\s*(\w+|"[^"]*")\s*[(]' OR strpos(lower(expression), lower(typname)) > 0 OR EXISTS (
        SELECT FROM pg_attribute JOIN pg_type AS type ON type.oid = atttypid
        WHERE attrelid = ANY (relations) AND strpos(lower(expression), lower(replace(attname, '"', '""'))) > 0
          AND type.typnamespace <> 'pg_catalog'::regnamespace AND (type.typtype <> 'e' OR atttypid = oprleft)));
    IF schemas IS NULL OR expression ~ '^\((\w+|"[^"]*")\)$' THEN
        RETURN expression;
    END IF;
    BEGIN
        plain := aidb_private.read_back(probe, tables, NULL);
        own := aidb_private.read_back(probe, tables, schemas);
    EXCEPTION WHEN OTHERS THEN
        PERFORM aidb_private.spec_fault(path, 'its comparisons could not be checked: ' || SQLERRM);
    END;
    IF own = plain THEN
        RETURN expression;
    END IF;
    -- IS DISTINCT FROM, NULLIF and CASE x WHEN have no place for a schema. A time would stay as this session has read it.
    -- And a role that may only create objects in one of the schemas must not get its code into a model.
    IF NOT may_change OR own IS DISTINCT FROM aidb_private.read_back(own.written, tables, NULL)
       OR own.written ~ $re$'::(time\w* with time zone|tstz)$re$ OR expression ~* $re$'\s*(now|today|tomorrow|yesterday)$re$
       OR EXISTS (SELECT FROM (SELECT oid, proowner FROM pg_proc UNION ALL SELECT oid, oprowner FROM pg_operator) AS code (oid, owner)
                  WHERE oid = ANY (own.calls) AND oid <> ALL (plain.calls) AND NOT pg_has_role(owner, 'aidb_admins'::name, 'MEMBER')) THEN
        PERFORM aidb_private.spec_fault(path, 'would not compare as its type does, since queries search only pg_catalog',
            format('Name the schema of the operator or function, as in OPERATOR(%s.=), or cast to text.', split_part(schemas, ', ', 1)));
    END IF;
    RETURN '(' || regexp_replace(own.written, $re$\( SELECT NULL::[^{]*WHERE \('(\{[^{}]*\})'[^)]*\)\)$re$, '\1', 'g') || ')';
END
$$;

-- Checks a condition on a model's rows that runs as its author wrote it.
CREATE OR REPLACE FUNCTION aidb_private.check_condition(path text, condition text, relation regclass, model text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    scan text := format('%s AS %s', relation, aidb_private.model_alias(model));
BEGIN
    PERFORM aidb_private.analyze_query(path, format('SELECT FROM %s WHERE %s', scan, condition));
    PERFORM aidb_private.with_own_operators(path, condition, scan, ARRAY[relation], false);
END
$$;
