package report

import (
	"math"
	"slices"
	"sort"
	"strings"

	"mcp_endpoint/gosrc/pgjson"
	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/tools"
)

const (
	ellipsis = "…"
	// leastText is enough for most names.
	leastText = 150
	// minorShare is how many times shorter than the others a minor array is cut.
	minorShare = 8
)

// Object is a reply with several lists and texts. If it is too large they are all cut to one length, and it gains
// an Ending and "totals", which gives their true lengths by key.
type Object struct {
	JSON rawjson.Value
	// Ending, if set, closes the reply even when nothing is cut.
	Ending *Ending
	// Hint says how to get at what is cut.
	Hint string
	// Minor holds the keys of the arrays that give way to the others.
	Minor []string
}

// WriteObject makes a struct the result, cut to the caller's budget.
func WriteObject(call *tools.Call, value any, hint string) error {
	text, err := rawjson.Marshal(value)
	if err != nil {
		return err
	}
	return call.Fit(call.Budget(), Object{JSON: text, Hint: hint}.Within)
}

// Within is the object with up to room bytes of content, as tools.Call.Fit asks for it.
func (o Object) Within(room int) ([]byte, error) {
	text, totals := o.cutTo(room)
	if len(text) > room {
		tooLong := sort.Search(room, func(length int) bool {
			shorter, _ := o.cutTo(length + 1)
			return len(shorter) > room
		})
		text, totals = o.cutTo(tooLong)
	}
	if totals != nil {
		if o.Ending != nil {
			o.Hint = o.Ending.Hint + " " + o.Hint
		}
		o.Ending = &Ending{Truncated: true, Hint: strings.TrimSpace(o.Hint)}
	}
	if o.Ending == nil {
		return text, nil
	}
	return withMembers(text, struct {
		Ending
		Totals map[string]int `json:"totals,omitempty"`
	}{*o.Ending, totals})
}

func (o Object) cutTo(length int) (text []byte, totals map[string]int) {
	cut := abridger{maxText: max(length, leastText), maxItems: length, minor: o.Minor}
	text = cut.append(nil, "", o.JSON)
	return text, cut.totals
}

// withMembers adds a struct's fields to a JSON object. Neither may be empty.
func withMembers(object []byte, fields any) ([]byte, error) {
	more, err := rawjson.Marshal(fields)
	if err != nil {
		return nil, err
	}
	return append(append(object[:len(object)-len("}")], ','), more[len("{"):]...), nil
}

// Shorten cuts a text to about size bytes, and marks the cut.
func Shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + ellipsis
}

// abridger copies JSON without its spaces, cutting every text and array in it to a length.
type abridger struct {
	maxText, maxItems int
	minor             []string
	// totals holds, for each key under which something was cut, the longest length found there.
	totals map[string]int
}

func (a *abridger) append(out []byte, key string, value rawjson.Value) []byte {
	switch {
	case value.IsObject():
		out = append(out, '{')
		for name, member := range value.Members() {
			out = a.append(append(rawjson.AppendString(pgjson.AppendComma(out), name), ':'), name, member)
		}
		return append(out, '}')
	case value.IsArray():
		out = append(out, '[')
		count, maxItems := 0, a.maxItems
		if slices.Contains(a.minor, key) {
			maxItems /= minorShare
		}
		for element := range value.Elements() {
			if count++; count <= maxItems {
				out = a.append(pgjson.AppendComma(out), key, element)
			}
		}
		if count > maxItems {
			a.note(key, count)
		}
		return append(out, ']')
	case value.IsString() && len(value) > a.maxText:
		_, _, characters := value.Start(math.MaxInt)
		a.note(key, characters)
		start, _, _ := value.Start(a.maxText)
		return append(append(out, start...), ellipsis+`"`...)
	}
	return append(out, value...)
}

func (a *abridger) note(key string, length int) {
	if a.totals == nil {
		a.totals = map[string]int{}
	}
	a.totals[key] = max(a.totals[key], length)
}
