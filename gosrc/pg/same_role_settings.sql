-- A failure here means that the role's settings have changed. The call starts over on another connection.
SELECT 1 OPERATOR(pg_catalog./) (ARRAY(
    SELECT xmin FROM pg_catalog.pg_db_role_setting
    WHERE setdatabase OPERATOR(pg_catalog.=) ANY ($1) AND setrole OPERATOR(pg_catalog.=) ANY ($2)
    ORDER BY setdatabase, setrole
) OPERATOR(pg_catalog.=) $3::pg_catalog.xid[])::pg_catalog.int4
