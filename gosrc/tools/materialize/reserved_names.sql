-- Those of the names in $1 that this server does not read as a column unless they are in quotes.
SELECT to_json(string_agg(quote_ident(word), ', ' ORDER BY array_position($1::text[], word)))
FROM pg_get_keywords()
WHERE catcode IN ('R', 'T') AND word = ANY ($1::text[])
HAVING count(*) > 0
