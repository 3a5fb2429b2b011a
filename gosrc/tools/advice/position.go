package advice

import (
	"strings"

	"mcp_endpoint/gosrc/sqltext"
)

// nearBytes is how much of the statement is shown on each side of a position.
const nearBytes = 60

// offset turns Postgres's position, which counts characters from 1, into bytes. It is -1 without one.
func (f failure) offset() int {
	if f.Position == 0 || f.Statement == "" {
		return -1
	}
	count := int32(0)
	for offset := range f.Statement {
		if count++; count == f.Position {
			return offset
		}
	}
	return len(f.Statement)
}

// surroundings is the statement around the position, on one line.
func (f failure) surroundings() string {
	offset := f.offset()
	if offset < 0 {
		return ""
	}
	return excerpt(f.Statement, offset)
}

func excerpt(sql string, offset int) string {
	start, end := max(0, offset-nearBytes), min(len(sql), offset+nearBytes)
	text := strings.ToValidUTF8(sql[start:offset]+"<HERE>"+sql[offset:end], "")
	if start > 0 {
		text = "…" + text
	}
	if end < len(sql) {
		text += "…"
	}
	return strings.Join(strings.Fields(text), " ")
}

// quoteHint looks for the quote behind a syntax error. Past a stray quote, Postgres takes text for SQL and SQL for text,
// so it may stumble much later. The sign of one is a string that runs straight into a word, as in 'O'Brien'.
func (f failure) quoteHint() string {
	const twice = "Write a quote inside text twice, as in 'O''Brien'."
	stumbled, stringEnd, quotes := f.offset(), -1, 0
	suspect := -1
	for offset, token := range sqltext.Scan(f.Statement) {
		switch {
		case token == "`" && offset <= stumbled:
			return `Quote a name with double quotes, as in "Name".`
		case token[0] == '\'':
			stringEnd, quotes = offset+len(token), quotes+strings.Count(token, "'")
		case offset == stringEnd && offset <= stumbled && suspect < 0 && sqltext.IsName(token):
			suspect = offset - 1
		}
	}
	switch {
	case suspect >= 0 && suspect+1 < stumbled:
		return "The text may have ended too early or begun too late, at: " + excerpt(f.Statement, suspect) + " " + twice
	case suspect >= 0 || quotes%2 == 1:
		return "A quote is stray or missing. " + twice
	}
	return ""
}
