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
)

// namer turns headers into distinct column names, and finds the types that the caller chose for them.
type namer struct {
	names  []string
	taken  map[string]bool
	types  map[string]Type
	unused map[string]Type
}

func newNamer(types map[string]Type) *namer {
	systemColumns := map[string]bool{"tableoid": true, "xmin": true, "cmin": true, "xmax": true, "cmax": true, "ctid": true}
	return &namer{taken: systemColumns, types: types, unused: maps.Clone(types)}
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
		name = withSuffix(base, "_"+strconv.Itoa(count))
	}
	n.names, n.taken[name] = append(n.names, name), true

	delete(n.unused, name)
	delete(n.unused, header)
	if chosen, found := n.types[name]; found {
		return name, chosen
	}
	return name, n.types[header]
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
