package ingest

import (
	"errors"
	"fmt"
	"hash/fnv"
	"strings"
	"unicode"

	"mcp_endpoint/gosrc/fault"
)

// checkDropped returns a digest of the words that start the lines of options.drop_lines. Their numbers may change.
// It refuses a file that had another, since the same lines would now leave out other rows.
func (l *layout) checkDropped() (string, error) {
	dropped, words := l.dropped, fnv.New64()
	l.dropped = nil
	defer func() { l.dropped = dropped }()
	for read := l.open(); ; {
		found, err := read()
		if found.first > l.asked[len(l.asked)-1].last || err != nil && !errors.Is(err, errStrayQuote) {
			break // The pass over the rows meets any error again.
		}
		if found.values > 0 && l.asked.skip(found.first) > found.first {
			_, _ = fmt.Fprintln(words, found.values, strings.FieldsFunc(labelOf(found.cells), func(r rune) bool { return !unicode.IsLetter(r) }))
		}
	}
	digest := fmt.Sprintf("%x", words.Sum(nil))
	if l.Dropped != "" && l.Dropped != digest {
		return "", fault.New("lines %s of the file are no longer like those that options.drop_lines left out", l.asked).
			WithHint("Call materialize again without that option, and it gives today's lines. For a file that grows, prefer options.skip_footer.")
	}
	return digest, nil
}
