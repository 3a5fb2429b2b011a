
-- An update needs every table and view to itself, and callers lock them in any order. Postgres looks for a deadlock
-- once a wait has lasted deadlock_timeout. So an attempt that holds a lock gives all up well before that,
-- and the next one starts with the lock that it could not get.
DO $$
DECLARE
    own_timeout text := current_setting('lock_timeout');
    contested text[] := '{}';
    relation record;
    deadline timestamptz;
    holds_any boolean;
BEGIN
    FOR attempt IN 1 .. 100 LOOP
        deadline := clock_timestamp() + current_setting('deadlock_timeout')::interval / 4;
        holds_any := false;
        BEGIN
            -- A query locks a view before the older objects that it reads.
            FOR relation IN
                SELECT target, owner FROM aidb_private.objects() WHERE kind = 'TABLE' ORDER BY array_position(contested, target), objoid DESC
            LOOP
                -- This changes nothing. LOCK on a view would also lock the system catalogs that it reads.
                EXECUTE format('ALTER TABLE %s OWNER TO %s', relation.target, relation.owner);
                holds_any := true;
                PERFORM set_config('lock_timeout', greatest(1, extract(epoch FROM deadline - clock_timestamp()) * 1000)::integer::text, true);
            END LOOP;
            PERFORM set_config('lock_timeout', own_timeout, true);
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            IF NOT holds_any THEN
                RAISE; -- The session's own lock_timeout.
            END IF;
            contested := relation.target || array_remove(contested, relation.target);
        END;
    END LOOP;
    RAISE lock_not_available USING
        MESSAGE = 'schema aidb is too busy to update', HINT = format('Try again when fewer sessions use %s.', contested[1]);
END
$$;
