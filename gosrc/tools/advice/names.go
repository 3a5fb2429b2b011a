package advice

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/nearest"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	// maxNames bounds how many different names of a statement are looked up.
	maxNames = 2000
	// maxListBytes bounds a list of columns or labels.
	maxListBytes = 600
)

var (
	//go:embed named.sql
	namedSQL string
	//go:embed labels.sql
	labelsSQL string
	//go:embed leftovers.sql
	leftoversSQL string
)

// culprit is the name that the error is about, as typed: the one at the position or else the one that the message quotes.
func (f failure) culprit() []string {
	offset := f.offset()
	for parts := range sqltext.Names(f.Statement[max(0, offset):]) {
		if offset >= 0 {
			return parts
		}
		for _, quoted := range [][]string{parts, parts[len(parts)-1:], parts[:1]} {
			if strings.Contains(f.Message, `"`+strings.Join(folded(quoted), ".")+`"`) {
				return parts
			}
		}
	}
	return nil
}

// folded gives the names that Postgres reads, which it cuts short.
func folded(parts []string) []string {
	return lists.Map(parts, func(part string) string {
		name := sqltext.FoldName(part)
		return strings.ToValidUTF8(name[:min(len(name), sqltext.MaxNameSize)], "")
	})
}

// lookUp runs a query over named.sql, which finds what the statement's names mean to the caller.
func (f failure) lookUp(dest any, sql string, args ...any) {
	type name struct {
		Schema string `json:"qualifier,omitempty"`
		Name   string `json:"bare"`
	}
	names, seen := []name{}, map[name]bool{}
	for parts := range sqltext.Names(f.Statement) {
		parts = append([]string{""}, folded(parts)...)
		if next := (name{parts[len(parts)-2], parts[len(parts)-1]}); !seen[next] && len(names) < maxNames {
			names, seen[next] = append(names, next), true
		}
	}
	list, _ := json.Marshal(names) // Strings always encode.
	path := []string{}
	_ = f.call.Conn.Aside(func() error {
		if err := f.call.Conn.QueryJSON(&path, "SELECT pg_catalog.to_json(pg_catalog.current_schemas(true))"); err != nil {
			return err
		}
		report.PinSettings(f.call)
		return f.call.Conn.QueryJSON(dest, report.OverVisible("WITH "+namedSQL+sql), append([]any{string(list), path}, args...)...)
	})
}

func (f failure) nearest(wanted []string, candidatesSQL string) string {
	if wanted == nil {
		return ""
	}
	report.PinSettings(f.call)
	hint, _ := report.NearestNames(f.call, folded(wanted), candidatesSQL)
	return hint
}

func (f failure) labelHint() string {
	var labels []string
	if f.lookUp(&labels, labelsSQL, f.Message); len(labels) == 0 {
		return ""
	}
	// Of a long list, the part that shows must hold the label that was meant.
	if _, wrong, found := strings.Cut(f.Message, `: "`); found && len(strings.Join(labels, "', '")) > maxListBytes-len("''") {
		labels = nearest.Names(strings.TrimSuffix(wrong, `"`), labels, len(labels))
	}
	for i, label := range labels {
		labels[i] = "'" + strings.ReplaceAll(label, "'", "''") + "'"
	}
	return "Its labels are " + lists.JoinSome(labels, maxListBytes) + "."
}

// leftoverIndexes names what a concurrent build leaves when it fails: that is committed before the build starts.
func (f failure) leftoverIndexes() string {
	var indexes []string
	if buildsConcurrently(f.Statement) {
		f.lookUp(&indexes, leftoversSQL)
	}
	if len(indexes) == 0 {
		return ""
	}
	return fmt.Sprintf("A failed build has left the invalid index %s, which can still slow or refuse writes. "+
		"Run DROP INDEX CONCURRENTLY %s before you try again.", lists.JoinSome(indexes, maxListBytes), indexes[0])
}
