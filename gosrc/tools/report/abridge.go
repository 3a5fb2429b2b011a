package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"mcp_endpoint/gosrc/pgjson"
	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/tools"
)

const (
	ellipsis = "…"
	// leastText is enough for most names, even when halved.
	leastText = 150
	fewItems  = 10
	// minorShare is how many times shorter than the others a minor array is cut.
	minorShare = 8
)

// WriteObject makes a JSON object that has members the result, with an Ending. If it is too large,
// its texts and then its arrays are cut ever shorter, and "totals" gives their true lengths by key.
func WriteObject(call *tools.Call, object []byte, hint string) error {
	return WriteRest(call, object, Ending{}, hint)
}

// WriteRest is WriteObject for an object that may have lost something already, as its ending says.
// The arrays under the minor keys give way to the others.
func WriteRest(call *tools.Call, object []byte, ending Ending, hint string, minor ...string) error {
	value, err := compact(object)
	if err != nil {
		return err
	}
	size := maxSize(call)
	for cut := (abridger{maxText: size, maxItems: size, minor: minor}); ; cut = cut.tighter() {
		object = cut.append(nil, "", value)
		whole := struct {
			Ending
			Totals map[string]int `json:"totals,omitempty"`
		}{ending, cut.totals}
		if cut.totals != nil {
			whole.Ending = Ending{Truncated: true, Hint: strings.TrimSpace(ending.Hint + " " + hint)}
		}
		end, _ := json.Marshal(whole) // Strings and numbers always encode.
		object[len(object)-1] = ','
		if object = append(object, end[len("{"):]...); len(object) <= size {
			_, err = call.Out.Write(object)
			return err
		}
		if cut.maxItems == 0 {
			return fmt.Errorf("the reply cannot be cut to %d bytes, the limit set by reply_budget or max_result_bytes", size)
		}
	}
}

// Shorten cuts a text to about size bytes, and marks the cut.
func Shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + ellipsis
}

func compact(text []byte) (rawjson.Value, error) {
	var compacted bytes.Buffer
	err := json.Compact(&compacted, text)
	return compacted.Bytes(), err
}

// abridger copies JSON, cutting every text and array in it to a length.
type abridger struct {
	maxText, maxItems int
	minor             []string
	// totals holds, for each key under which something was cut, the longest length found there.
	totals map[string]int
}

func (a *abridger) tighter() abridger {
	// Texts go first, and further once few items are left.
	if a.maxText > defaultMaxText || a.maxText > leastText && a.maxItems < fewItems {
		return abridger{maxText: a.maxText / 2, maxItems: a.maxItems, minor: a.minor}
	}
	return abridger{maxText: a.maxText, maxItems: a.maxItems * 2 / 3, minor: a.minor}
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
		a.note(key, utf8.RuneCountInString(value.String()))
		return append(out, shorten(value, a.maxText)...)
	}
	return append(out, value...)
}

func (a *abridger) note(key string, length int) {
	if a.totals == nil {
		a.totals = map[string]int{}
	}
	a.totals[key] = max(a.totals[key], length)
}

// shorten cuts a JSON string near size, at a place that splits no character and no escape.
func shorten(text []byte, size int) []byte {
	for size = max(size, 1); ; size-- {
		short := append(text[:size:size], ellipsis+`"`...)
		if utf8.RuneStart(text[size]) && json.Valid(short) {
			return short
		}
	}
}
