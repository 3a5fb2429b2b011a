package tools

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/memory"

	"mcp_endpoint/gosrc/rawjson"
)

var sample = Tool{Params: []Param{
	{Name: "limit", Kind: Integer}, {Name: "params", Kind: Object},
	{Name: "filters", Kind: Object, Array: true, Fields: []Param{
		{Name: "op", Kind: String, Required: true, Enum: []string{"in"}}, {Name: "values", Kind: String, Array: true},
	}},
}}

func TestReadArgs(t *testing.T) {
	args, err := sample.ReadArgs([]byte(`{"limit":"1e30","params":"{\"a\":1.10,\"b\":null}","filters":[{"op":"in","values":["",true,1e400]}]}`), roomyLease())
	require.NoError(t, err)
	assert.Equal(t, 1<<31-1, args.Int("limit", 0))
	assert.Equal(t, map[string]string{"a": "1.10"}, args.StringMap("params"))
	assert.Equal(t, []string{"", "true", "1e400"}, args.Objects("filters")[0].Strings("values"))

	args, err = sample.ReadArgs([]byte(`{"limit":null,"params":"","filters":null}`), roomyLease())
	require.NoError(t, err)
	assert.Empty(t, args)

	for arguments, want := range map[string]string{
		`[]`:                              "arguments must be an object",
		`{"Limit":1}`:                     "unknown argument 'Limit'; expected: limit, params, filters",
		`{"filters":[{"op":"in","x":1}]}`: "unknown argument 'filters[0].x'",
		`{"filters":[{}]}`:                "missing required argument 'filters[0].op'",
		`{"filters":[{"op":"out"}]}`:      "'filters[0].op' must be one of in",
		`{"params":{"a":[]}}`:             "'params.a' must be a string",
		`{"filters":[{"op":"in","values":[` + strings.Repeat("1,", maxArgumentValues) + `1]}]}`: "more than 100000 values",
		`{"params":{` + strings.Repeat(`"a":null,`, maxArgumentValues) + `"b":null}}`:           "more than 100000 values",
	} {
		_, err := sample.ReadArgs([]byte(arguments), roomyLease())
		assert.ErrorContains(t, err, want)
	}
}

func roomyLease() *memory.Lease { return memory.NewBudget(64 << 20).Lease() }

func TestValuesArePaidFor(t *testing.T) {
	_, err := sample.ReadArgs([]byte(`{"params":{`+strings.Repeat(`"a":null,`, 10_000)+`"b":1}}`), memory.NewBudget(1<<20).Lease())
	assert.ErrorIs(t, err, memory.ErrBusy)
}

func FuzzReadArgs(f *testing.F) {
	f.Add([]byte(`{"limit":8.0,"params":{"a":"b"},"filters":"[{\"op\":\"in\",\"values\":[1]}]"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if arguments, err := rawjson.Parse(text); err == nil {
			if args, err := sample.ReadArgs(arguments, roomyLease()); err == nil && args.Has("limit") {
				assert.True(t, json.Valid([]byte(args.String("limit"))))
			}
		}
	})
}
