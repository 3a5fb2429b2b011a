
-- Which relation a model or a note belongs to. Each keeps three things about it:
--   relation  its qualified name, which outlives a drop and which any dump can restore
--   owners    who owned it then, and who its schema
--   pinned    its OID then, to follow a rename. The column is generated, so a restore finds it anew.
-- Nothing is written when a table changes, so all this holds on a standby too.

-- The relation that has the name, or else the pinned one.
--
-- Whoever may create a table or a schema can take a free name. They could then read the definition, and make callers run
-- their view. So a successor is trusted only if its owner could have replaced the table, or could change the definition.
CREATE OR REPLACE FUNCTION aidb_private.locate(written text, known_owners name[], pinned oid)
RETURNS TABLE (located regclass, namespace oid, current_name text, current_owners name[], version text,
               has_heirs boolean, is_renamed boolean, is_trusted boolean)
LANGUAGE sql STABLE ROWS 1 BEGIN ATOMIC
    SELECT oid, relnamespace, concat(relnamespace::regnamespace, '.', quote_ident(relname)),
           ARRAY[pg_get_userbyid(relowner), (SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE oid = relnamespace)],
           concat(oid, '/', xmin), relhassubclass AND relkind <> 'p', named IS NULL,
           (oid = pinned OR pg_has_role(relowner, 'aidb_admins'::name, 'MEMBER')
            OR pg_has_role(relowner, to_regrole(quote_ident(known_owners[1])), 'MEMBER')
            OR pg_has_role(relowner, to_regrole(quote_ident(known_owners[2])), 'MEMBER')) IS TRUE
    FROM (SELECT (SELECT oid FROM pg_class WHERE relname = (parse_ident(written))[2]::name
                  AND relnamespace = to_regnamespace(quote_ident((parse_ident(written))[1]))::oid) OFFSET 0) AS lookup (named),
         LATERAL (SELECT xmin, * FROM pg_class WHERE oid = coalesce(named, pinned) OFFSET 0) AS class
    WHERE relkind = ANY ('{r, p, v, m, f}') AND relpersistence <> 't';
END;

-- A generated column takes only a function that claims to be immutable.
CREATE OR REPLACE FUNCTION aidb_private.pin(written text, known_owners name[]) RETURNS oid
IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT located FROM aidb_private.locate(written, known_owners, NULL) WHERE is_trusted);

-- Completes a new definition, or one from the dump of a release that kept no owners.
CREATE OR REPLACE FUNCTION aidb_private.complete_relation() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
DECLARE
    parts text[] := parse_ident(NEW.relation);
BEGIN
    NEW.relation := format('%I.%I', coalesce(parts[cardinality(parts) - 1], 'pg_catalog'), parts[cardinality(parts)]);
    NEW.owners := coalesce(NEW.owners, (SELECT current_owners FROM aidb_private.locate(NEW.relation, NULL, NULL)));
    RETURN NEW;
END
$$;

-- Once something is defined under a table's new name, all that has followed the table takes that name.
CREATE OR REPLACE FUNCTION aidb_private.adopt_name(renamed regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    new_name text := (pg_identify_object('pg_class'::regclass, renamed, 0)).identity;
    new_owners name[] := (SELECT current_owners FROM aidb_private.locate(NULL, NULL, renamed));
BEGIN
    UPDATE aidb.model_definitions AS model SET (relation, owners) = (new_name, new_owners)
    WHERE pinned = renamed AND relation <> new_name AND (SELECT is_renamed FROM aidb.located_models WHERE name = model.name);
    UPDATE aidb.note_definitions SET (relation, owners) = (new_name, new_owners)
    WHERE pinned = renamed AND relation <> new_name AND relation = (SELECT written FROM aidb.located_notes WHERE relation = renamed);
END
$$;

-- For a table that was replaced after the statement began. Being volatile, this looks at the catalog as it is now.
CREATE OR REPLACE FUNCTION aidb_private.can_read_successor(written text, known_owners name[]) RETURNS boolean
VOLATILE SET search_path = pg_catalog, pg_temp
RETURN EXISTS (SELECT FROM aidb_private.locate(written, known_owners, NULL)
               WHERE is_trusted AND has_schema_privilege(namespace, 'USAGE') AND has_any_column_privilege(located, 'SELECT') IS NOT FALSE);

-- Two types have one family if what was compiled for either is right for the other.
CREATE OR REPLACE FUNCTION aidb_private.type_family(type regtype) RETURNS text STABLE
RETURN CASE WHEN type = ANY ('{int2, int8}'::regtype[]) THEN 'integer' WHEN type = 'varchar'::regtype THEN 'text' ELSE type::text END;

CREATE OR REPLACE FUNCTION aidb_private.column_types(relation regclass) RETURNS jsonb
STABLE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off
RETURN (SELECT jsonb_object_agg(attname, aidb_private.type_family(atttypid)) FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped);
