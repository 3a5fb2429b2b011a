
-- aidb.bind_statement for a server that cannot load our library. It does what
-- extension/bind_statement.c does, and a test compares the two.

-- Postgres parses a whole string before it runs any of it. The statement that
-- is put first always fails, so nothing after it runs.
CREATE OR REPLACE FUNCTION aidb.check_syntax(statements text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
BEGIN
    EXECUTE 'SELECT $1; ' || statements;
EXCEPTION WHEN undefined_parameter THEN
    RETURN;
END
$$;

-- The comment that sql starts with. Comments nest.
CREATE OR REPLACE FUNCTION aidb.leading_comment(sql text) RETURNS text
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    comment text := '';
    depth integer := 0;
    part text;
BEGIN
    FOR part IN SELECT (regexp_matches(sql, '/\*|\*/|[^/*]+|.', 'g'))[1] LOOP
        comment := comment || part;
        depth := depth + (part = '/*')::integer - (part = '*/')::integer;
        EXIT WHEN depth = 0;
    END LOOP;
    RETURN comment;
END
$$;

-- Splits sql into comments, dollar-quoted texts, parameters, semicolons, and all that stands between them.
CREATE OR REPLACE FUNCTION aidb.sql_pieces(sql text) RETURNS SETOF text
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $function$
DECLARE
    pattern CONSTANT text := $pattern$(?x)
          --[^\n\r]* | /\*(?:[^*/]|\*(?!/)|/(?!\*))*\*/ | /\*
        | \$\$(?:[^$]|\$(?!\$))*\$\$ | \$(?![0-9])(?:\w|[^[:ascii:]])+\$
        | \$\{[^}]*\} | \$[0-9]+
        | (?: [eE]'(?:[^'\\]|\\.|'')*'(?!') | '[^']*' | "[^"]*" | -(?!-) | /(?!\*) | (?![-/'"$;A-Za-z_])[[:ascii:]]
              | (?![eE]')(?:[A-Za-z_]|[^[:ascii:]])(?:[\w$]|[^[:ascii:]])*(?![\w$])(?![^[:ascii:]]) )+
        | . $pattern$;
    piece text;
    done integer;
BEGIN
    WHILE sql <> '' LOOP
        done := 0;
        FOR piece IN SELECT (regexp_matches(sql COLLATE "C", pattern, 'g'))[1] LOOP
            -- The pattern finds only the start of a nested comment or a $tag$ quote. Matching starts over after one.
            EXIT WHEN piece = '/*' OR piece ~ '^\$[^${]+\$$';
            RETURN NEXT piece;
            done := done + length(piece);
        END LOOP;
        sql := substr(sql, done + 1);
        EXIT WHEN sql = '';
        piece := CASE piece WHEN '/*' THEN aidb.leading_comment(sql)
                            ELSE left(sql, 2 * length(piece) + length(split_part(sql, piece, 2))) END;
        RETURN NEXT piece;
        sql := substr(sql, length(piece) + 1);
    END LOOP;
END
$function$;

CREATE OR REPLACE FUNCTION aidb.bind_statement(statement text, names text[], replacements text[]) RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    piece text;
    name text;
    bound text := '';
    -- Both have a brace for each semicolon in quotes or a comment. code lacks the comments, and proof the other semicolons.
    code text := '';
    proof text := '';
    statements text[];
BEGIN
    FOR piece IN SELECT * FROM aidb.sql_pieces(statement) LOOP
        IF piece ~ '^\$[0-9]' THEN
            RAISE syntax_error USING
                MESSAGE = format('positional parameter %s is not allowed', piece),
                HINT = 'Declare a parameter and write it as ${name}.';
        ELSIF piece ^@ '${' THEN
            name := substr(piece, 3, length(piece) - 3);
            piece := replacements[array_position(names, name)];
            IF piece IS NULL THEN
                RAISE undefined_parameter USING MESSAGE = format('placeholder ${%s} is not a declared parameter', name);
            END IF;
        END IF;
        bound := bound || piece;
        piece := CASE piece WHEN ';' THEN piece ELSE replace(piece, ';', '{') END;
        code := code || CASE WHEN left(piece, 2) IN ('--', '/*') THEN ' ' ELSE piece END;
        proof := proof || replace(piece, ';', ' ');
    END LOOP;
    PERFORM aidb.check_syntax(bound);

    statements := ARRAY(SELECT part FROM string_to_table(code, ';') AS part WHERE part COLLATE "C" ~ '\S');
    IF cardinality(statements) <> 1 THEN
        RAISE syntax_error USING MESSAGE = format('expected exactly one SQL statement, found %s', cardinality(statements));
    END IF;
    -- Callers go on to PREPARE the text, which would run a second statement. So Postgres confirms the count:
    -- a semicolon that was wrongly taken for quoted text is now a brace, which parses nowhere else.
    PERFORM aidb.check_syntax(proof);
    IF statements[1] COLLATE "C" ~* '^\s*((begin|start|commit|end|rollback|abort|savepoint|release)\M|prepare\s+transaction\s*(e?''|u&|\$))' THEN
        RAISE feature_not_supported USING
            MESSAGE = 'transaction control is not allowed',
            DETAIL = 'Every call is a transaction of its own.';
    END IF;
    RETURN bound;
END
$$;

REVOKE ALL ON FUNCTION aidb.check_syntax, aidb.leading_comment, aidb.sql_pieces FROM PUBLIC;
GRANT EXECUTE ON FUNCTION aidb.check_syntax, aidb.leading_comment, aidb.sql_pieces TO aidb_admins;
