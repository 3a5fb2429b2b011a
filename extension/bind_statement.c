/*
 * bind_statement.c
 *		Fills in an author's ${placeholders} and checks the syntax, running nothing.
 *
 * Postgres's own scanner finds them, so that strings and comments are exactly
 * what the server will take them for.
 */
#include "postgres.h"

#include "common/keywords.h"
#include "lib/stringinfo.h"
#include "nodes/parsenodes.h"
#include "parser/parser.h"
#include "parser/scanner.h"
#include "utils/array.h"
#include "utils/builtins.h"

/* Makes a syntax error point into the author's text, not the calling query. */
static void
point_into_statement(void *statement)
{
	int			position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(statement);
	}
}

static char *
replacement_for(const char *name, ArrayType *names, ArrayType *replacements)
{
	ArrayIterator name_iterator = array_create_iterator(names, 0, NULL);
	ArrayIterator replacement_iterator = array_create_iterator(replacements, 0, NULL);
	Datum		declared;
	Datum		replacement;
	bool		no_name;
	bool		no_replacement;

	while (array_iterate(name_iterator, &declared, &no_name) &&
		   array_iterate(replacement_iterator, &replacement, &no_replacement))
		if (!no_name && !no_replacement && strcmp(TextDatumGetCString(declared), name) == 0)
			return TextDatumGetCString(replacement);
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_PARAMETER),
			errmsg("placeholder ${%s} is not a declared parameter", name));
}

static char *
replace_placeholders(const char *statement, ArrayType *names, ArrayType *replacements)
{
	core_yy_extra_type extra;
	core_yyscan_t scanner = scanner_init(statement, &extra, &ScanKeywords, ScanKeywordTokens);
	core_YYSTYPE value;
	YYLTYPE		offset;
	const char *rest = statement;
	StringInfoData bound;

	initStringInfo(&bound);
	while (core_yylex(&value, &offset, scanner) != 0)
	{
		const char *token = statement + offset;
		const char *end;

		if (token < rest || token[0] != '$')
			continue;
		if (isdigit((unsigned char) token[1]))
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("positional parameter $%d is not allowed", value.ival),
					errhint("Declare a parameter and write it as ${name}."));
		if (token[1] != '{' || (end = strchr(token, '}')) == NULL)
			continue;
		appendBinaryStringInfo(&bound, rest, token - rest);
		appendStringInfoString(&bound, replacement_for(pnstrdup(token + 2, end - token - 2), names, replacements));
		rest = end + 1;
	}
	scanner_finish(scanner);
	appendStringInfoString(&bound, rest);
	return bound.data;
}

PG_FUNCTION_INFO_V1(mcp_bind_statement);

Datum
mcp_bind_statement(PG_FUNCTION_ARGS)
{
	char	   *statement = text_to_cstring(PG_GETARG_TEXT_PP(0));
	ErrorContextCallback context = {error_context_stack, point_into_statement, statement};
	List	   *parsed;

	error_context_stack = &context;
	statement = replace_placeholders(statement, PG_GETARG_ARRAYTYPE_P(1), PG_GETARG_ARRAYTYPE_P(2));
	context.arg = statement;
	parsed = raw_parser(statement, RAW_PARSE_DEFAULT);
	error_context_stack = context.previous;

	if (list_length(parsed) != 1)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("expected exactly one SQL statement, found %d", list_length(parsed)));
	if (IsA(linitial_node(RawStmt, parsed)->stmt, TransactionStmt))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("transaction control is not allowed"),
				errdetail("Every call is a transaction of its own."));
	PG_RETURN_TEXT_P(cstring_to_text(statement));
}
