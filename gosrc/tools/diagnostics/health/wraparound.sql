-- Autovacuum steps in at the setting's age, so twice that age means that it is not getting through.
SELECT CASE WHEN age > 1500000000 THEN 'critical' ELSE 'warning' END AS severity,
       age AS weight,
       format('the oldest unfrozen %s ID in database %I has age %s; writes stop near 2 billion', counter, datname, age) AS evidence,
       format('End old transactions, prepared transactions and stale slots, then run VACUUM in database %I', datname) AS remedy
FROM pg_database, LATERAL (
    VALUES ('transaction', age(datfrozenxid), 'autovacuum_freeze_max_age'),
           ('multixact', mxid_age(datminmxid), 'autovacuum_multixact_freeze_max_age')
) AS oldest (counter, age, setting)
WHERE age > least(2 * current_setting(setting)::bigint, 1000000000) AND datconnlimit <> -2 -- Not a half-dropped database.
