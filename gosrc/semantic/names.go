package semantic

import (
	"regexp"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/sqltext"
)

// maxStem leaves room for a number within Postgres's 63 bytes.
const maxStem = 56

// plainName needs no quotes after AS or a dot, where even a keyword is a name.
var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// selectList gathers the columns of a subquery, each expression once, under names that do not clash.
type selectList struct {
	items []string
	names map[string]string
	taken map[string]bool
}

func newSelectList() *selectList {
	return &selectList{names: map[string]string{}, taken: map[string]bool{}}
}

// add returns the name of the expression's column, which is like hint.
func (l *selectList) add(expression, hint string) string {
	if name, found := l.names[expression]; found {
		return name
	}
	name := quoteName(stem(hint))
	for n := 2; l.taken[strings.Trim(name, `"`)]; n++ {
		name = quoteName(stem(hint) + "_" + strconv.Itoa(n))
	}
	l.addAs(expression, name)
	return name
}

// addAs adds a column under exactly this name, quoted for SQL, unless the name is taken.
func (l *selectList) addAs(expression, name string) {
	bare := strings.Trim(name, `"`)
	if l.taken[bare] {
		return
	}
	l.names[expression], l.taken[bare] = name, true
	if !strings.HasSuffix(expression, `".`+name) || expression[0] != '"' {
		expression += " AS " + name
	}
	l.items = append(l.items, expression)
}

func (l *selectList) String() string { return strings.Join(l.items, ", ") }

func stem(hint string) string {
	hint = strings.ReplaceAll(hint, `"`, "")
	return strings.ToValidUTF8(hint[:min(len(hint), maxStem)], "")
}

func quoteName(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return sqltext.QuoteIdent(name)
}
