-- What table $1 has beside its columns and rows, and would lose if the new table $2 took its place.
SELECT json_agg(DISTINCT lost) FROM (
    SELECT pg_describe_object(classid, objid, objsubid) FROM pg_depend
    WHERE refclassid = 'pg_class'::regclass AND refobjid = $1::regclass AND deptype <> 'i'
    UNION ALL
    SELECT trait FROM pg_class AS kept, pg_class AS staged,
    LATERAL (SELECT bool_or(attacl <> '{}'), bool_or(attnotnull) FROM pg_attribute WHERE attrelid = kept.oid AND attnum > 0) AS columns (granted, required),
    LATERAL (VALUES
        ('row security', kept.relrowsecurity > staged.relrowsecurity),
        ('grants', granted OR coalesce(kept.relacl, acldefault('r', kept.relowner)) <> coalesce(staged.relacl, acldefault('r', staged.relowner))),
        ('NOT NULL', required),
        ('comments', EXISTS (SELECT FROM pg_description WHERE (classoid, objoid) = (kept.tableoid, kept.oid))),
        ('parent table', EXISTS (SELECT FROM pg_inherits WHERE inhrelid = kept.oid)),
        ('replica identity', kept.relreplident <> staged.relreplident),
        ('storage parameters', kept.reloptions IS DISTINCT FROM staged.reloptions)) AS traits (trait, is_lost)
    WHERE kept.oid = $1::regclass AND staged.oid = $2::regclass AND is_lost
) AS losses (lost)
