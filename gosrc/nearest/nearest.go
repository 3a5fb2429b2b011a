// Package nearest suggests what a misspelt name may have meant.
package nearest

import (
	"cmp"
	"slices"
	"strings"
)

// maxCompared bounds the work per candidate, whatever the length of what a caller sent.
const maxCompared = 160

// Names returns up to limit candidates, the closest to name first. Case does not count.
func Names(name string, candidates []string, limit int) []string {
	wanted := folded(name)
	distances := make(map[string]int, len(candidates))
	for _, candidate := range candidates {
		distances[candidate] = editDistance(wanted, folded(candidate))
	}
	ranked := slices.SortedFunc(slices.Values(candidates), func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b))
	})
	ranked = slices.Compact(ranked)
	return ranked[:min(limit, len(ranked))]
}

func folded(name string) []rune {
	return []rune(strings.ToLower(name[:min(len(name), maxCompared)]))
}

func editDistance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
