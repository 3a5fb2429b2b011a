package ingest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"mcp_endpoint/gosrc/sqltext"

	"mcp_endpoint/gosrc/lists"
)

// namer turns headers into distinct column names, and finds the types that the caller chose for them.
type namer struct {
	names []string
	// headers holds each name's header, and contested the names that another header would have had too.
	headers   map[string]string
	contested map[string]bool
	taken     map[string]bool
	types     map[string]Type
	unused    map[string]Type
}

func newNamer(types map[string]Type) *namer {
	systemColumns := map[string]bool{"tableoid": true, "xmin": true, "cmin": true, "xmax": true, "cmax": true, "ctid": true}
	return &namer{headers: map[string]string{}, contested: map[string]bool{}, taken: systemColumns, types: types, unused: maps.Clone(types)}
}

func (n *namer) add(header string) (name string, chosen Type) {
	base := strings.Join(strings.FieldsFunc(norm.NFC.String(strings.ToLower(header)), separatesWords), "_")
	switch {
	case base == "":
		base = "column_" + strconv.Itoa(len(n.names)+1)
	case isDigit(base[0]):
		base = "_" + base
	}
	name = withSuffix(base, "")
	for count := 2; n.taken[name]; count++ {
		n.contested[name] = true
		name = withSuffix(base, "_"+strconv.Itoa(count))
	}
	n.names, n.taken[name], n.headers[name] = append(n.names, name), true, header

	delete(n.unused, name)
	delete(n.unused, header)
	if chosen, found := n.types[name]; found {
		return name, chosen
	}
	return name, n.types[header]
}

// notes give the header of each column whose name is more than that header in lower case with underscores.
func (n *namer) notes(columns []Column) []string {
	var renamed []string
	for _, column := range columns {
		header := n.headers[column.Name]
		words := strings.FieldsFunc(norm.NFC.String(strings.ToLower(header)), func(r rune) bool { return unicode.IsSpace(r) || r == '-' || r == '.' })
		if header != "" && (n.contested[column.Name] || column.Name != strings.Join(words, "_")) {
			renamed = append(renamed, fmt.Sprintf("%s from %.100q", column.Name, header))
		}
	}
	if renamed == nil {
		return nil
	}
	return []string{"Columns were named after their headers: " + lists.JoinSome(renamed, noteRoom) + "."}
}

// check refuses a type that was chosen for no column.
func (n *namer) check() error {
	if len(n.unused) == 0 {
		return nil
	}
	return fmt.Errorf("options.types names %.100q, which is not a column; the columns are: %.1000s",
		slices.Min(slices.Collect(maps.Keys(n.unused))), strings.Join(n.names, ", "))
}

func separatesWords(r rune) bool {
	return r != '_' && !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
}

func withSuffix(base, suffix string) string {
	return strings.ToValidUTF8(base[:min(len(base), sqltext.MaxNameSize-len(suffix))], "") + suffix
}
