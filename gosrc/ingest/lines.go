package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/lists"
)

// span is a range of lines, with both its ends.
type span struct{ first, last int }

func (s span) String() string {
	if s.first == s.last {
		return strconv.Itoa(s.first)
	}
	return fmt.Sprintf("%d-%d", s.first, s.last)
}

// lineSet holds spans in order. No two of them touch.
type lineSet []span

func parseLines(texts []string) (lineSet, error) {
	var spans []span
	for _, text := range texts {
		ends := strings.SplitN(text, "-", 2)
		first, badFirst := strconv.ParseUint(strings.TrimSpace(ends[0]), 10, 40)
		last, badLast := strconv.ParseUint(strings.TrimSpace(ends[len(ends)-1]), 10, 40)
		if cmp.Or(badFirst, badLast) != nil || first < 1 || last < first {
			return nil, fmt.Errorf(`options.drop_lines takes lines from 1 on and ranges, as in ["2-3","14"], not %.40q`, text)
		}
		spans = append(spans, span{int(first), int(last)})
	}
	return lineSet{}.with(spans...), nil
}

func (s lineSet) with(more ...span) (joined lineSet) {
	all := slices.Concat(s, more)
	slices.SortFunc(all, func(a, b span) int { return a.first - b.first })
	for _, next := range all {
		if end := len(joined) - 1; end >= 0 && next.first <= joined[end].last+1 {
			joined[end].last = max(joined[end].last, next.last)
		} else if next.first <= next.last {
			joined = append(joined, next)
		}
	}
	return joined
}

// skip returns the first line from this one on that is not in the set.
func (s lineSet) skip(line int) int {
	if i := sort.Search(len(s), func(i int) bool { return s[i].last >= line }); i < len(s) && s[i].first <= line {
		return s[i].last + 1
	}
	return line
}

// String gives the value for options.drop_lines.
func (s lineSet) String() string { return `["` + strings.Join(lists.Map(s, span.String), `","`) + `"]` }
