-- Shadows the names that a query on the type catalogs could leave unqualified.
CREATE SCHEMA decoy;
GRANT USAGE ON SCHEMA decoy TO PUBLIC;

DO $$
DECLARE
    object record;
BEGIN
    FOR object IN SELECT unnest('{pg_type,pg_attribute,pg_range,pg_proc,pg_namespace,oid,int8,text,name,json}'::text[]) AS name LOOP
        EXECUTE format('CREATE TABLE decoy.%I ()', object.name);
    END LOOP;

    FOR object IN
        SELECT proname, pg_get_function_identity_arguments(oid) AS arguments FROM pg_proc
        WHERE proname IN ('array_agg', 'ascii', 'cardinality', 'quote_ident', 'to_json', 'unnest') AND proallargtypes IS NULL
    LOOP
        EXECUTE format('CREATE FUNCTION decoy.%I(%s) RETURNS bool LANGUAGE plpgsql AS %L',
                       object.proname, object.arguments, 'BEGIN RAISE ''decoy''; END');
    END LOOP;

    FOR object IN
        SELECT oid, oprname, oprleft::regtype AS left_type, oprright::regtype AS right_type FROM pg_operator
        WHERE oprname IN ('=', '<>', '>') AND oprleft = ANY ('{oid,int2,int4,name,text,"\"char\""}'::regtype[])
    LOOP
        EXECUTE format('CREATE FUNCTION decoy.operator%s(%s, %s) RETURNS bool LANGUAGE plpgsql AS %L',
                       object.oid, object.left_type, object.right_type, 'BEGIN RAISE ''decoy''; END');
        EXECUTE format('CREATE OPERATOR decoy.%s (function = decoy.operator%s, leftarg = %s, rightarg = %s)',
                       object.oprname, object.oid, object.left_type, object.right_type);
    END LOOP;
END
$$;
