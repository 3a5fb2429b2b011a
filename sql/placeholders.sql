-- Finding ${placeholders} and checking the statement around them.
CREATE EXTENSION mcp_endpoint;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
PREPARE bind (text) AS SELECT aidb_private.bind_statement($1, '{a, select, param:x}', '{$1, $2, $3}');

EXECUTE bind('SELECT ${a}, ${select}+${a}, ''größe'' || ${param:x};');
EXECUTE bind($sql$SELECT '${a}', E'\'${a}', $$${a}$$, $x$ $1 $x$ AS "${a}", ${a} /* /* */ ${b} */ -- ${b}$sql$);

EXECUTE bind('SELECT ${b}');
EXECUTE bind('SELECT ${}');
EXECUTE bind('SELECT $1');
EXECUTE bind('SELECT ${a');
EXECUTE bind('SELECT ''open');
EXECUTE bind('SELECT FROM WHERE ${a}');
EXECUTE bind(' -- nothing');
EXECUTE bind('SELECT 1; SELECT 2');
EXECUTE bind('COMMIT');
EXECUTE bind('SAVEPOINT s');

DROP EXTENSION mcp_endpoint;
