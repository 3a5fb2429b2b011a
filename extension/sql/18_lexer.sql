
-- Splits SQL into words, quoted texts, comments, $1 and ${name}, and single other characters. Joined, they are the SQL.
-- A comment that never ends does not count as one, so that it is left for Postgres to refuse.
CREATE OR REPLACE FUNCTION aidb_private.lex(sql text) RETURNS TABLE (token text, is_comment boolean)
LANGUAGE plpgsql IMMUTABLE ROWS 50 SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $function$
DECLARE
    pattern CONSTANT text := $pattern$(?x)
          --[^\n\r]* | /\*(?:[^*/]|\*(?!/)|/(?!\*))*\*/ | /\*
        | \$\$(?:[^$]|\$(?!\$))*\$\$ | \$(?![0-9])(?:\w|[^[:ascii:]])+\$ | \$\{[^}]*\} | \$[0-9]+
        | [eE]'(?:[^'\\]|\\.|'')*'(?!') | '[^']*' | "[^"]*"
        | (?:[A-Za-z_]|[^[:ascii:]])(?:[\w$]|[^[:ascii:]])* | [0-9]+ | \s+ | . $pattern$;
    done integer;
    depth integer;
    part text;
BEGIN
    WHILE sql <> '' LOOP
        done := 0;
        FOR token IN SELECT (regexp_matches(sql COLLATE "C", pattern, 'g'))[1] LOOP
            -- The pattern finds only the start of a nested comment or a $tag$ quote. Matching starts over after one.
            EXIT WHEN token = '/*' OR token ~ '^\$[^${]+\$$';
            is_comment := left(token, 2) IN ('--', '/*');
            RETURN NEXT;
            done := done + length(token);
        END LOOP;
        sql := substr(sql, done + 1);
        EXIT WHEN sql = '';

        is_comment := false;
        IF token = '/*' THEN
            done := 0;
            depth := 0;
            FOR part IN SELECT (regexp_matches(sql COLLATE "C", '/\*|\*/|[^/*]+|.', 'g'))[1] LOOP
                done := done + length(part);
                depth := depth + (part = '/*')::integer - (part = '*/')::integer;
                is_comment := depth = 0;
                EXIT WHEN is_comment;
            END LOOP;
        ELSE
            done := 2 * length(token) + length(split_part(sql, token, 2));
        END IF;
        token := left(sql, done);
        RETURN NEXT;
        sql := substr(sql, done + 1);
    END LOOP;
END
$function$;
