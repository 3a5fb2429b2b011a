package rawjson

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTextRefusesLoneSurrogates(t *testing.T) {
	for literal, lone := range map[string]bool{
		`"\ud83d\ude00"`: false, `"\\ud83d"`: false, `"\ufffd"`: false,
		`"\ud83d"`: true, `"\ude00\ud83d"`: true, `"\ud83d\u0041"`: true, `"\\\ud83dx"`: true,
	} {
		_, err := Value(literal).Text()
		assert.Equal(t, lone, err != nil, literal)
	}
}

// FuzzWalk checks that walking a text finds what encoding/json does.
func FuzzWalk(f *testing.F) {
	for _, seed := range []string{`{"a" : [1 ,"]\"",{"":null}],"b\u0041":-1.5e3}`, ` [ ] `, `"x"`, `[[`, `{"a":1}}`, `tru`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		value, err := Parse(text)
		if err != nil {
			return
		}
		var want any
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&want))
		if got := walk(value); !hasLoneSurrogate(value) {
			assert.Equal(t, want, got)
		}
	})
}

func walk(value Value) any {
	switch {
	case value.IsObject():
		object := map[string]any{}
		for name, member := range value.Members() {
			object[name] = walk(member)
		}
		return object
	case value.IsArray():
		array := []any{}
		for element := range value.Elements() {
			array = append(array, walk(element))
		}
		return array
	case value.IsString():
		return value.String()
	case value.IsNumber():
		return json.Number(value)
	case value.IsNull():
		return nil
	}
	return string(value) == "true"
}
