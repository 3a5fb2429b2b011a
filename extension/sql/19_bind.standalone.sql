
-- aidb_private.bind_statement for a server that cannot load our library. It does what
-- extension/bind_statement.c does, and a test compares the two.

-- Postgres parses a whole string before it runs any of it. The statement that
-- is put first always fails, so nothing after it runs.
CREATE OR REPLACE FUNCTION aidb_private.check_syntax(statements text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
BEGIN
    EXECUTE 'SELECT $1; ' || statements;
EXCEPTION WHEN undefined_parameter THEN
    RETURN;
END
$$;

CREATE OR REPLACE FUNCTION aidb_private.bind_statement(statement text, names text[], replacements text[]) RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    refused text;
    bound text;
    -- Both have a brace for each semicolon in quotes or a comment. code lacks the comments, and proof the other semicolons.
    code text;
    proof text;
    statements text[];
BEGIN
    SELECT (array_agg(token ORDER BY n) FILTER (WHERE piece IS NULL OR token ~ '^\$[0-9]'))[1],
           coalesce(string_agg(piece, '' ORDER BY n), ''),
           string_agg(CASE WHEN is_comment THEN ' ' ELSE marked END, '' ORDER BY n),
           string_agg(replace(marked, ';', ' '), '' ORDER BY n)
    INTO refused, bound, code, proof
    FROM aidb_private.lex(statement) WITH ORDINALITY AS tokens (token, is_comment, n),
         LATERAL (SELECT CASE WHEN token ^@ '${' THEN replacements[array_position(names, substr(left(token, -1), 3))] ELSE token END) AS replaced (piece),
         LATERAL (SELECT CASE piece WHEN ';' THEN piece ELSE replace(piece, ';', '{') END) AS semicolons (marked);
    IF refused ^@ '${' THEN
        RAISE undefined_parameter USING MESSAGE = format('placeholder %s is not a declared parameter', refused);
    ELSIF refused IS NOT NULL THEN
        RAISE syntax_error USING
            MESSAGE = format('positional parameter %s is not allowed', refused),
            HINT = 'Declare a parameter and write it as ${name}.';
    END IF;
    PERFORM aidb_private.check_syntax(bound);

    statements := ARRAY(SELECT part FROM string_to_table(code, ';') AS part WHERE part COLLATE "C" ~ '\S');
    IF cardinality(statements) <> 1 THEN
        RAISE syntax_error USING MESSAGE = format('expected exactly one SQL statement, found %s', cardinality(statements));
    END IF;
    -- Callers go on to PREPARE the text, which would run a second statement. So Postgres confirms the count:
    -- a semicolon that was wrongly taken for quoted text is now a brace, which parses nowhere else.
    PERFORM aidb_private.check_syntax(proof);
    IF statements[1] COLLATE "C" ~* '^\s*((begin|start|commit|end|rollback|abort|savepoint|release)\M|prepare\s+transaction\s*(e?''|u&|\$))' THEN
        RAISE feature_not_supported USING
            MESSAGE = 'transaction control is not allowed',
            DETAIL = 'Every call is a transaction of its own.';
    END IF;
    RETURN bound;
END
$$;
