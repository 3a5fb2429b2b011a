-- JIT is off because compiling a catalog query takes longer than running it.
-- The lock timeout is for printing a default, an index or a view, which locks its table.
SELECT pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true),
       pg_catalog.set_config('DateStyle', 'ISO', true),
       pg_catalog.set_config('jit', 'off', true),
       pg_catalog.set_config('lock_timeout', '2s', true),
       pg_catalog.set_config('cursor_tuple_fraction', '1', true),
       pg_catalog.set_config('quote_all_identifiers', 'off', true)
