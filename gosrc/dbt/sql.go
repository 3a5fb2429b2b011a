package dbt

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/sqltext"
)

var validName = regexp.MustCompile(`^[\pL_][\pL\pN_]{0,127}$`)

func checkName(name string) error {
	if !validName.MatchString(name) {
		return fault.New("a name has up to 128 letters, digits and underscores, with no digit first")
	}
	return nil
}

// checkSQL refuses text that would reach out of the brackets that it is put in. Braces would name one of our members.
func checkSQL(sql string) error {
	tokens, depth := sqltext.Tokens("("+sql+"\n)"), 0
	for i, token := range tokens {
		switch token {
		case "(":
			depth++
		case ")":
			depth--
		}
		if (depth == 0) != (i == len(tokens)-1) || token == ";" || token == "{" || token == "}" {
			return fault.New("%.200q is not one SQL expression", sql)
		}
	}
	return nil
}

// withoutComments keeps a comment from swallowing what is written after the expression.
func withoutComments(sql string) string {
	return strings.TrimSpace(strings.Join(sqltext.Tokens(sql), ""))
}

// memberSQL is a member's expression, which by default is its name. To dbt one word is a column, even a word such as user.
func memberSQL(name, expr string) string {
	sql := cmp.Or(withoutComments(expr), name)
	if sql == name || validName.MatchString(sql) && !slices.Contains([]string{"true", "false", "null", "current_date", "current_timestamp"}, sqltext.LowerASCII(sql)) {
		return quoteName(sql)
	}
	return sql
}

// quoteName gives the identifier that a name means without quotes, even if it is a keyword.
func quoteName(name string) string { return sqltext.QuoteIdent(sqltext.LowerASCII(name)) }

// columnOf returns the column that an expression is, or "" if it is more than that.
func columnOf(sql string) string {
	if tokens := sqltext.Tokens(sql); len(tokens) == 1 && sqltext.IsName(sql) {
		return sqltext.FoldName(sql)
	}
	return ""
}

func bracketed(sql string) string {
	if columnOf(sql) != "" {
		return sql
	}
	return "(" + sql + ")"
}

var keywords = strings.Fields(`and any array as at between both case collate distinct else end escape false for from ilike in is
	leading like not null or precision similar then to trailing true varying when`)

// replaceColumns replaces each name that is no keyword, function, type or part of a longer name.
// A wrong guess gives SQL that apply refuses.
func replaceColumns(sql string, replace func(name string) string) string {
	offsets, words := []int{0, 0}, []string{"", ""}
	for offset, token := range sqltext.Scan(sql) {
		offsets, words = append(offsets, offset), append(words, sqltext.LowerASCII(token))
	}
	words = append(words, " ")
	var out strings.Builder
	done := 0
	for i := 2; i < len(words)-1; i++ {
		before, word, after := words[i-1], words[i], words[i+1]
		if !sqltext.IsName(word) || slices.Contains(keywords, word) || strings.Contains("(.'", after[:1]) ||
			slices.Contains([]string{":", ".", "as", "at", "collate"}, before) || words[i-2]+before == "extract(" {
			continue
		}
		out.WriteString(sql[done:offsets[i]])
		done = offsets[i] + len(word)
		out.WriteString(replace(sql[offsets[i]:done]))
	}
	return out.String() + sql[done:]
}

// qualified is an expression of a table, as a relationship must write it.
func qualified(table, sql string) string {
	inFull := replaceColumns(sql, func(name string) string { return table + "." + name })
	if columnOf(sql) != "" {
		return inFull
	}
	return "(" + inFull + ")"
}

var (
	// dbtGrains are from fine to coarse, and grains are those that a request can have.
	dbtGrains = []string{"nanosecond", "microsecond", "millisecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year"}
	grains    = dbtGrains[slices.Index(dbtGrains, "hour"):]
)

func checkGrain(grain string, known []string) error {
	if !slices.Contains(known, grain) {
		return fault.New("the granularity %q is not supported", grain)
	}
	return nil
}

func coarser(a, b string) string {
	return dbtGrains[max(0, slices.Index(dbtGrains, a), slices.Index(dbtGrains, b))]
}

// truncated is the start of a time's period. From a day up that is a date.
func truncated(sql, grain string) string {
	switch grain {
	case "nanosecond", "microsecond":
		return sql
	case "day":
		return bracketed(sql) + "::date"
	case "week", "month", "quarter", "year":
		return "date_trunc('" + grain + "', " + bracketed(sql) + "::timestamp)::date"
	}
	return "date_trunc('" + grain + "', " + sql + ")"
}
