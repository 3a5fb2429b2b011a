package schema

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/tools/report"
)

func TestJoinPathsAreTheShortestThroughVisibleTables(t *testing.T) {
	links := graph{neighbours: map[string][]string{}, tables: map[string]placed{}}
	for _, link := range strings.Fields("a-b b-z a-c c-z a-d d-e e-z a-hidden hidden-z x-y") {
		here, there, _ := strings.Cut(link, "-")
		links.neighbours[here], links.neighbours[there] = append(links.neighbours[here], there), append(links.neighbours[there], here)
		links.tables[here], links.tables[there] = placed{name: here}, placed{name: there}
	}
	delete(links.tables, "hidden")

	between, apart := links.between([]string{"a", "z"})
	assert.Equal(t, []string{"b", "c"}, between)
	assert.Nil(t, apart)
	between, apart = links.between([]string{"a", "x"})
	assert.Empty(t, between)
	assert.Equal(t, []string{"a", "x"}, apart)
}

func TestSearchTermsMatchBothNumbersAndNoWildcard(t *testing.T) {
	terms := termsOf(`"Countries" 10%_ Countries`)
	assert.Len(t, terms, 2)
	assert.Equal(t, "countr", terms[0].Stem)
	assert.Regexp(t, terms[0].Word, "home_country")
	assert.NotRegexp(t, terms[0].Word, "countryside")
	assert.Equal(t, []string{`%10\%\_%`}, terms[1].Parts)
}

func TestAnOverviewIsSortedIfWholeAndElseNamesTheRest(t *testing.T) {
	chosen, lines := choice{total: 20}, &report.List{Total: 20}
	for n := 20; n > 0; n-- {
		name := fmt.Sprintf("t%02d", n)
		chosen.tables = append(chosen.tables, table{name: name, sortKey: name})
		lines.Items = append(lines.Items, json.RawMessage(`"`+name+strings.Repeat(" ", 94)+`"`))
	}
	whole := newOverview(chosen, new(report.List), new(report.List), new(report.List), lines, 2000)
	assert.False(t, whole.Truncated)
	assert.Contains(t, string(whole.Tables[0]), "t01")

	cut := newOverview(chosen, new(report.List), new(report.List), new(report.List), lines, 1000)
	assert.Contains(t, cut.Hint, "Only 9 tables are shown in full, and 11 by name.")
	assert.Contains(t, string(cut.Tables[0]), "t20", "the most wanted still comes first")
	assert.Equal(t, "t01", cut.OtherTables[0])
}
