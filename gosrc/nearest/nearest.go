// Package nearest suggests what a misspelt name may have meant.
package nearest

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// maxCompared bounds the work per candidate, whatever the length of what a caller sent.
	maxCompared = 160

	pluralDistance = 1
	wordDistance   = 3
)

// Names returns up to limit candidates, the closest to name first. Case does not count.
func Names(name string, candidates []string, limit int) []string {
	distances := make(map[string]int, len(candidates))
	for _, candidate := range candidates {
		distances[candidate] = Distance(name, candidate)
	}
	ranked := slices.SortedFunc(slices.Values(candidates), func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	ranked = slices.Compact(ranked)
	return ranked[:min(limit, len(ranked))]
}

// Distance is 0 for names that differ only in case, and grows by two for each letter to change.
// The plural of a name is nearer than any misspelling, and a name that holds the other as a word comes after one slip.
func Distance(name, candidate string) int {
	name, candidate = folded(name), folded(candidate)
	if slices.Contains(Singulars(name), candidate) || slices.Contains(Singulars(candidate), name) {
		return pluralDistance
	}
	distance := 2 * editDistance([]rune(name), []rune(candidate))
	if strings.Contains("_"+candidate+"_", "_"+name+"_") || strings.Contains("_"+name+"_", "_"+candidate+"_") {
		return min(distance, wordDistance)
	}
	return distance
}

// Close reports whether a candidate is near enough to have been meant: a third of its letters may be wrong.
func Close(name, candidate string) bool {
	return Distance(name, candidate) <= max(wordDistance, 2*(len(candidate)/3))
}

func folded(name string) string {
	return strings.ToLower(name[:min(len(name), maxCompared)])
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
