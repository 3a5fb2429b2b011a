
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

-- What sql starts with: a comment, a dollar-quoted text, a ${placeholder}, a
-- semicolon, or all that stands before the next of those.
CREATE OR REPLACE FUNCTION aidb.leading_piece(sql text) RETURNS text
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $function$
DECLARE
    piece text := substring(sql COLLATE "C" FROM $$(?x)^(?:
        /\* | --[^\n\r]* | \$\{[^}]*\} | \$[0-9]+ | \$(?:(?![0-9])(?:\w|[^[:ascii:]])+)?\$
        | (?: [eE]'(?:[^'\\]|\\.|'')*'(?!') | '[^']*' | "[^"]*" | -(?!-) | /(?!\*) | (?![-/'"$;A-Za-z_])[[:ascii:]]
              | (?![eE]')(?:[A-Za-z_]|[^[:ascii:]])(?:[\w$]|[^[:ascii:]])*(?![\w$])(?![^[:ascii:]]) )+
        | . )$$);
    depth integer := 0;
    part text;
BEGIN
    IF piece ~ '^\$.*\$$' THEN
        RETURN left(sql, 2 * length(piece) + length(split_part(sql, piece, 2)));
    ELSIF piece = '/*' THEN
        piece := '';
        FOR part IN SELECT (regexp_matches(sql, '/\*|\*/|[^/*]+|.', 'g'))[1] LOOP
            piece := piece || part;
            depth := depth + (part = '/*')::integer - (part = '*/')::integer;
            EXIT WHEN depth = 0;
        END LOOP;
    END IF;
    RETURN piece;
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
    WHILE statement <> '' LOOP
        piece := aidb.leading_piece(statement);
        statement := substr(statement, length(piece) + 1);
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

REVOKE ALL ON FUNCTION aidb.check_syntax, aidb.leading_piece FROM PUBLIC;
GRANT EXECUTE ON FUNCTION aidb.check_syntax, aidb.leading_piece TO aidb_admins;
