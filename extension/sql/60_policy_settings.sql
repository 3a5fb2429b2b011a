
-- What a policy can say. A test compares this with the library's settings.
CREATE OR REPLACE VIEW aidb.policy_settings AS SELECT * FROM (VALUES
    ('tools', '*', 'tools', NULL, NULL),
    ('call_timeout', '30s', 'ms', 1, 2147483647),
    ('max_rows', '10000', 'integer', 1, 2147483647),
    ('max_result_bytes', '10MB', 'B', 1, 67108864),
    ('reply_budget', '0', 'B', 0, 67108864),
    ('export_max_bytes', '0', 'kB', 0, 2147483647),
    ('max_rows_changed', '-1', 'integer', -1, 2147483647),
    ('allow_ddl', 'on', 'bool', NULL, NULL),
    ('confirm_changes', 'off', 'bool', NULL, NULL),
    ('ddl_lock_timeout', '2s', 'ms', 0, 2147483647),
    ('calls_per_minute', '0', 'integer', 0, 2147483647),
    ('allowed_addresses', '', 'addresses', NULL, NULL),
    ('log_calls', 'errors', 'level', NULL, NULL),
    ('log_sql', 'off', 'bool', NULL, NULL)
) AS listed (name, default_value, kind, lowest, highest);

-- Returns the value as it is to be stored. Postgres checks no list, and nothing at all without the library.
CREATE OR REPLACE FUNCTION aidb_private.checked_policy(setting aidb.policy_settings, value text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    units jsonb := CASE setting.kind
        WHEN 'ms' THEN '{"ms": 1, "s": 1000, "min": 60000, "h": 3600000, "d": 86400000}'
        WHEN 'B' THEN '{"B": 1, "kB": 1024, "MB": 1048576, "GB": 1073741824}'
        WHEN 'kB' THEN '{"kB": 1, "MB": 1024, "GB": 1048576}' END;
    number text[] := regexp_match(value, '^ *(-?(?:0|[1-9][0-9]*)(?:[.][0-9]+)?) *([A-Za-z]+)? *$');
    amount numeric := number[1]::numeric * CASE WHEN number[2] IS NULL THEN 1 ELSE (units -> number[2])::numeric END;
BEGIN
    IF (CASE setting.kind
        WHEN 'bool' THEN value::boolean IS NOT NULL
        WHEN 'level' THEN lower(value) IN ('none', 'errors', 'writes', 'all')
        WHEN 'tools' THEN value COLLATE "C" ~ '^[A-Za-z0-9_*, \t\r\n-]*$'
        -- inet also takes 10/8, 010.0.0.1 and 10.0.0.1/8, none of which plainly says what it means.
        WHEN 'addresses' THEN NOT EXISTS (
            SELECT FROM regexp_split_to_table(value, '[, \t\r\n]+') AS entry, CAST(nullif(entry, '') AS inet) AS address
            WHERE address <> network(address) OR family(address) = 4 AND host(address) <> split_part(entry, '/', 1))
        ELSE amount BETWEEN setting.lowest AND setting.highest AND amount = trunc(amount) END)
    THEN
        RETURN CASE setting.kind WHEN 'bool' THEN CASE WHEN value::boolean THEN 'on' ELSE 'off' END WHEN 'level' THEN lower(value) ELSE trim(value) END;
    END IF;
    RAISE data_exception;
EXCEPTION WHEN data_exception THEN
    RAISE invalid_parameter_value USING
        MESSAGE = format('invalid %s "%s"', CASE setting.kind WHEN 'tools' THEN 'list of tools' ELSE 'value for ' || setting.name || ':' END, value),
        HINT = CASE setting.kind
            WHEN 'bool' THEN 'Write on or off.'
            WHEN 'level' THEN 'Write none, errors, writes or all.'
            WHEN 'tools' THEN 'Separate names with commas, as in ''query, find_*''.'
            WHEN 'addresses' THEN 'Separate addresses and ranges with commas, as in ''127.0.0.1, 10.20.0.0/16''.'
            ELSE format('Write a whole number from %s to %s', setting.lowest, setting.highest) || coalesce(
                ' ' || setting.kind || ', or one with a unit: ' || (SELECT string_agg(key, ', ' ORDER BY size) FROM jsonb_each(units) AS unit (key, size)), '') || '.' END;
END
$$;
