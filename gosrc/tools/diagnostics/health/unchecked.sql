-- What the checks will miss for want of a privilege.
SELECT to_json(ARRAY(
    SELECT format('Other roles'' transactions, replication lag, and tables without a grant. To check them: '
                  'GRANT pg_read_all_stats TO %I', current_user)
    WHERE NOT pg_has_role('pg_read_all_stats', 'USAGE')
    UNION ALL
    SELECT format('Sequences that you cannot read: %s. To check some: GRANT SELECT ON ALL SEQUENCES IN SCHEMA %s TO %I',
                  count(*), (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = min(seqrelid)), current_user)
    FROM finite_sequence
    WHERE NOT readable AND seqrelid IN (SELECT filler FROM filled JOIN watched ON oid = filled_table)
    HAVING count(*) > 0))
