-- The table named $3, with a foreign key between it and a table of the statement if there is one.
SELECT json_build_object('name', lacking.name, 'other', other, 'own', own, 'others', others)
FROM relation AS lacking LEFT JOIN LATERAL (
    SELECT named.name, CASE conrelid WHEN lacking.oid THEN columns ELSE referenced_columns END,
                       CASE conrelid WHEN lacking.oid THEN referenced_columns ELSE columns END
    FROM named JOIN link ON (conrelid, confrelid) IN ((lacking.oid, named.oid), (named.oid, lacking.oid))
    ORDER BY position, link.oid LIMIT 1) AS key (other, own, others) ON true
WHERE relname = $3::name AND listed AND lacking.oid NOT IN (SELECT oid FROM named)
ORDER BY other IS NULL, array_position($2, nspname), nspname
LIMIT 1
