SELECT CASE WHEN bytes >= 1024 ^ 3 THEN 'critical' ELSE 'warning' END AS severity,
       coalesce(bytes, 0) AS weight,
       format('replication slot %s has no consumer and %s', slot_name,
              CASE wal_status WHEN 'lost' THEN 'has lost WAL that it needs' ELSE 'keeps ' || pg_size_pretty(bytes) || ' of WAL' END) AS evidence,
       format('Reconnect its consumer, or run SELECT pg_drop_replication_slot(%L)', slot_name) AS remedy
FROM wal, pg_replication_slots AS slot, LATERAL (SELECT newest - restart_lsn) AS kept (bytes)
WHERE NOT active AND (bytes IS NOT NULL OR wal_status = 'lost')
  -- A slot copied from the primary is idle by design. The column is new in PostgreSQL 17.
  AND NOT (pg_is_in_recovery() AND to_jsonb(slot) @> '{"synced": true}')
