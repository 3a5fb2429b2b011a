package report

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"mcp_endpoint/gosrc/pgjson"
	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/tools"
)

const ellipsis = "…"

// WriteObject makes a JSON object that has members the result, with an Ending. If it is too large,
// its texts and then its arrays are cut ever shorter, and "totals" gives their true lengths by key.
func WriteObject(call *tools.Call, object []byte, hint string) error {
	value, err := compact(object)
	if err != nil {
		return err
	}
	var ending struct {
		Ending
		Totals map[string]int `json:"totals,omitempty"`
	}
	room := Room(call)
	object = value
	for cut := (abridger{maxText: room, maxItems: room}); len(object) > room && cut.maxItems > 0; {
		cut = cut.tighter()
		object = cut.append(nil, "", value)
		ending.Ending, ending.Totals = Ending{Truncated: true, Hint: hint}, cut.totals
	}
	end, err := json.Marshal(ending)
	if err != nil {
		return err
	}
	object[len(object)-1] = ','
	_, err = call.Out.Write(append(object, end[len("{"):]...))
	return err
}

func compact(text []byte) (rawjson.Value, error) {
	var compacted bytes.Buffer
	err := json.Compact(&compacted, text)
	return compacted.Bytes(), err
}

// abridger copies JSON, cutting every text and array in it to a length.
type abridger struct {
	maxText, maxItems int
	// totals holds, for each key under which something was cut, the longest length found there.
	totals map[string]int
}

func (a *abridger) tighter() abridger {
	if a.maxText > defaultMaxText {
		return abridger{maxText: a.maxText / 2, maxItems: a.maxItems}
	}
	return abridger{maxText: a.maxText, maxItems: a.maxItems * 2 / 3}
}

func (a *abridger) append(out []byte, key string, value rawjson.Value) []byte {
	switch {
	case value.IsObject():
		out = append(out, '{')
		for name, member := range value.Members() {
			out = a.append(append(pgjson.AppendString(pgjson.AppendComma(out), name), ':'), name, member)
		}
		return append(out, '}')
	case value.IsArray():
		out = append(out, '[')
		count := 0
		for element := range value.Elements() {
			if count++; count <= a.maxItems {
				out = a.append(pgjson.AppendComma(out), key, element)
			}
		}
		if count > a.maxItems {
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
