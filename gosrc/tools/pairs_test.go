package tools

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnObjectWithAnyKeysIsListedAndReadAsPairs(t *testing.T) {
	tool := Tool{Params: []Param{{Name: "params", Kind: Object}}}
	listing := tool.Listing()
	assert.JSONEq(t, `{"type":"object","properties":{"params":{"type":"array","items":
		{"type":"object","properties":{"name":{"type":"string"},"value":{"type":"string"}},"required":["name"]}}}}`, string(listing.InputSchema))

	for _, arguments := range []string{
		`{"params":{"a":1.10,"b":null,"c":""}}`,
		`{"params":[{"name":"a","value":1.10},{"name":"b","value":null},{"value":"","name":"c"}]}`,
		`{"params":"[{\"name\":\"a\",\"value\":\"1.10\"},{\"name\":\"b\"},{\"name\":\"c\",\"value\":\"\"}]"}`,
	} {
		args, err := tool.ReadArgs([]byte(arguments), roomyLease())
		require.NoError(t, err)
		assert.Equal(t, Args{"a": "1.10", "b": nil, "c": ""}, args.Object("params"), arguments)
	}
	for _, pairs := range []string{`[1]`, `[[]]`, `[{"value":1}]`, `[{"name":"a","val":1}]`, `[{"name":"a","value":[]}]`, `[{"name":"a"},{"name":"a"}]`} {
		_, err := tool.ReadArgs([]byte(`{"params":`+pairs+`}`), roomyLease())
		assert.ErrorContains(t, err, "argument 'params[", pairs)
	}
}
