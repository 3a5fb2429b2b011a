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

func TestRowsInsideAnObject(t *testing.T) {
	const wrapped, table = `{"data":[{"id":1},{"id":2}],"next":null}`, "id bigint\n1\n2\n"
	data := Options{RowsAt: "data"}
	many := "[" + strings.Repeat(`{"id":1,"pad":"`+strings.Repeat("x", 1000)+`"},`, 5000) + "{}]"
	checkSamples(t, JSON, []sample{
		{content: wrapped, table: "data jsonb, next text\n[{\"id\":1},{\"id\":2}]|\\N\n", note: `set options.rows_at to "data".`},
		{content: `{"n":1e999,"a":{"b":[{}],"c":[1]},"d":[{}]}`, note: `options.rows_at to "a.b" or "d".`},
		{content: `{"columns":["a","b"],"data":[[1,2],[3,4]]}`, note: `options.rows_at to "data".`},
		{content: `{"tags":["x"]}`, note: silent},
		{content: "[" + wrapped + "]", note: silent},
		{content: `{"meta":{},"data":` + many + "}", refusal: `options.rows_at to "data"`},

		{content: wrapped, options: data, table: table, note: `left out include ["next"]`},
		{content: `{"data":[{"id":1}]}` + "\n" + `{"data":[]}{"data":[{"id":2}]}`, options: data, table: table, note: silent},
		{content: `{"other":` + many + `,"x":{"data":[{"id":3}]},"data":[{"id":1},{"id":2}]}`, options: data, table: table},
		{content: `{"data":` + many + "}", options: data, note: silent},
		{content: `{"a":{"z":1,"b.c":[{"id":1},{"id":2}]}}`, options: Options{RowsAt: "a.b.c"}, table: table},
		{content: `{"data":[[1,2],3]}`, options: data, table: "value jsonb\n[1,2]\n3\n"},

		{content: wrapped, options: Options{RowsAt: "rows"}, refusal: `no array at "rows"; its keys include ["data" "next"]`},
		{content: `[{"id":1}]`, options: data, refusal: "Leave out options.rows_at"},
		{content: `{"data":{"id":1}}`, options: data, refusal: "is not an array"},
		{content: `{"data":[{"id":1}]`, options: data, refusal: "cut short"},
		{content: `{"data":[{"id":1}],"more":[1`, options: data, refusal: "cut short"},
		{content: `{"data":[{"id":1}]}{"more"`, options: data, refusal: "cut short"},
		{content: `{"data":[{"id":1}]}[1`, options: data, refusal: "not an object"},
		{content: `{"data":[{"id":1}],"more":NaN}`, options: data, refusal: "NaN is not JSON"},
		{content: `{"deep":` + strings.Repeat("[", 20_000), options: data, refusal: "nested deeper"},
	})
	checkSamples(t, CSV, []sample{{content: "a\n", options: data, refusal: "do not apply"}})
}

func TestGeoJSON(t *testing.T) {
	collection := func(features string) string { return `{"type":"FeatureCollection","features":[` + features + `]}` }
	const point = `{"type":"Point","coordinates":[1,2]}`
	checkSamples(t, GeoJSON, []sample{
		{
			content: collection(`{"type":"Feature","geometry":` + point + `,"properties":{"n":1}},{"type":"Feature","properties":{"n":2},"geometry":null}`),
			table:   "n bigint, geometry jsonb\n1|" + point + "\n2|\\N\n", note: silent,
		},
		{content: collection(`{"type":"Feature","properties":null,"geometry":null}`), table: "geometry jsonb\n\\N\n"},
		{
			content: collection(`{"type":"Feature","id":7,"properties":{"id":"x","type":"y"},"geometry":null}`),
			table:   "id text, type text, id_2 bigint, geometry jsonb\nx|y|7|\\N\n", note: `id_2 from "id"`,
		},
		{content: point, refusal: "format json"},
	})
	checkSamples(t, JSON, []sample{{content: collection(`{"type":"Feature"}`), note: "format to geojson"}})
}

func TestWhatIsNotJSONIsNamed(t *testing.T) {
	checkSamples(t, JSON, []sample{
		{content: `{"id":1,"x":NaN}` + "\n{}\n", refusal: `record 1, from line 1, is not valid JSON at "NaN}": NaN is not JSON`},
		{content: strings.Repeat("{\"x\":1}\n", 20_000) + "{\n\"x\":-Infinity}\n{}\n", refusal: `line 20002, is not valid JSON at "Infinity}": Infinity is not`},
		{content: "// made by hand\n[{\"a\":1}]", refusal: "a comment is not JSON"},
		{content: "// made by hand\n[{\"a\":1}]", options: Options{SkipRows: new(1)}, table: "a bigint\n1\n"},
		{content: "[{\"a\":1} /* one */\n]", refusal: "a comment is not JSON"},
		{content: "[{\"a\":1,\n# one\n}]", refusal: `line 2, is not valid JSON at "# one": a comment`},
		{content: "```json\n[{\"a\":1}]\n```\n", refusal: "a code fence is not JSON"},
		{content: "[{\"a\":1}]\n```\n", refusal: "line 2, is not valid JSON at \"```\": a code fence"},
		{content: `[{"a":1},]`, refusal: "follows a comma"},
		{content: "day,n\n2024-01-31,1\n", refusal: "set format to csv"},
		{content: "#name\tn\nx\t1\n", refusal: "set format to csv"},
		{content: `"day","n"`, refusal: "set format to csv"},
		{content: `{'a':1}`, refusal: "double quotes"},
		{content: `{"a":None}`, refusal: "only null"},
	})
}
