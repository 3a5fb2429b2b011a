-- The best $3 of the candidates that have the most of the terms $1 in their name or description.
SELECT count(*) OVER (), item
FROM (
    SELECT name, item, in_name, rank() OVER (ORDER BY anywhere DESC)
    FROM (@candidates@) AS candidate (name, description, item), LATERAL (
        SELECT count(*) FILTER (WHERE concat(name, ' ', description) COLLATE "default" ILIKE ANY (parts)),
               count(*) FILTER (WHERE name COLLATE "default" ILIKE ANY (parts))
        FROM json_to_recordset($1::json) AS term (parts text[])) AS hits (anywhere, in_name)
    WHERE anywhere > 0
) AS scored
WHERE rank = 1
ORDER BY in_name DESC, length(name), name, item::text
LIMIT $3
