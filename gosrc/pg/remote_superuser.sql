-- Whether the session's role is a superuser that was not granted aidb_users directly.
-- pg_has_role would not do: it is true for every superuser.
SELECT pg_catalog.to_json(me.rolsuper AND NOT EXISTS (
    SELECT FROM pg_catalog.pg_auth_members membership
    JOIN pg_catalog.pg_roles granted ON granted.oid OPERATOR(pg_catalog.=) membership.roleid
    WHERE membership.member OPERATOR(pg_catalog.=) me.oid
      AND granted.rolname OPERATOR(pg_catalog.=) 'aidb_users'))
FROM pg_catalog.pg_roles me
WHERE me.rolname OPERATOR(pg_catalog.=) SESSION_USER
