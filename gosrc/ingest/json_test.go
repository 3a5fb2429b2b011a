package ingest

import (
	"strings"
	"testing"
)

func TestJSON(t *testing.T) {
	const table = "id bigint, day date, price numeric\n1|2024-01-31|\\N\n2|\\N|1.000000000000000000001\n"
	lines := `{"id":1,"day":"2024-01-31"}` + "\r\n\r\n" + `{"price":1.000000000000000000001,"id":2,"day":null}`
	checkSamples(t, JSON, []sample{
		{content: lines, table: table},
		{content: utf16(lines), table: table},
		{content: "\ufeff [" + strings.Replace(lines, "\r", ",", 1) + "]\n", table: table},
		{content: `{"a":"1","b":"true","c":"","d":true}`, table: "a text, b text, c text, d boolean\n1|true||true\n"},
		{content: `{"a":1}{"a":"n/a\t"}`, table: "a text\n1\nn/a\\t\n"},
		{content: `{"a":"x"}{"a":1}{"a":{"b":[1e400]}}`, table: "a jsonb\n\"x\"\n1\n{\"b\":[1e400]}\n"},
		{content: `{"a":1,"A":2,"":3}`, table: "a bigint, a_2 bigint, column_3 bigint\n1|2|3\n"},
		{content: `{"a":"1,5"}`, types: map[string]Type{"a": {"numeric", Numbers}}, table: "a numeric\n1.5\n"},
		{content: `{"a":"x"}`, types: map[string]Type{"a": {"json", Documents}}, table: "a json\n\"x\"\n"},

		{content: "[\n{\"a\":1},\n{\"a\":NaN}\n]\n", refusal: "record 2, from line 3, is not valid JSON"},
		{content: `[{"a":1}`, refusal: "cut short"},
		{content: `[{"a":1},`, refusal: "cut short"},
		{content: `{"a":1}{"a":`, refusal: "cut short"},
		{content: `[{"a":1}][{"a":2}]`, refusal: "more follows the array"},
		{content: `[{"a":1},2]`, refusal: "record 2 is not an object"},
		{content: `{"a":1,"a":2}`, refusal: "twice"},
		{content: `{"a":"\ud800"}`, refusal: "surrogate"},
		{content: `{"a":"\u0000"}`, refusal: "cannot store"},
		{content: "{\"a\":1}\n{\"a\":\"\xe9\"}", refusal: "line 2 has"},
		{content: `[]`, refusal: "no columns"},
		{content: `{"a":1}`, options: Options{Delimiter: ";"}, refusal: "do not apply"},
	})
}
