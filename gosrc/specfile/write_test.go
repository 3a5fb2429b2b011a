package specfile

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestWriteIsForPeople(t *testing.T) {
	written, err := Write([]Spec{
		{Kind: Metric, JSON: `{"kind": {}, "name": "007", "values": [0.10, 12345678901234567890123, true, null]}`},
		{Kind: Tool, JSON: `{"sql_statement": "SELECT 1\nFROM t", "name": "a"}`},
		{Kind: Tool, JSON: `{"sql_statement": "\n    SELECT 1\n    FROM t", "name": "b"}`},
	})
	require.NoError(t, err)
	assert.Equal(t, `tools:
- name: a
  sql_statement: |-
    SELECT 1
    FROM t
- name: b
  sql_statement: |2-

        SELECT 1
        FROM t
notes: []
models: []
metrics:
- name: "007"
  kind: {}
  values:
    - 0.10
    - 12345678901234567890123
    - true
    - null
`, string(written))
}

func TestWhatIsWrittenReadsBackTheSame(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	piece := rapid.OneOf(rapid.StringN(0, 3, -1), rapid.SampledFrom([]string{
		"\n", "\n", " ", "\t", "\r", "#", ": ", "- ", "<<", "---", "...", "null", "1e3", "0x1", "~", "'", `"`, "\u0085", "\u2028", "\ufeff", "a",
	}))
	text := rapid.Map(rapid.SliceOfN(piece, 0, 5), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		var specs []Spec
		for _, kind := range []Kind{Tool, Tool, Note, Metric} {
			encoded, err := json.Marshal(map[string]any{
				"examples": rapid.SliceOfN(text, 0, 2).Draw(t, "list"), text.Draw(t, "key"): text.Draw(t, "value"),
			})
			require.NoError(t, err)
			specs = append(specs, Spec{Kind: kind, JSON: string(encoded)})
		}
		written, err := Write(specs)
		require.NoError(t, err)
		read, err := Read("f", written)
		require.NoError(t, err)
		require.Len(t, read, len(specs))
		for i, spec := range specs {
			assert.Equal(t, spec.Kind, read[i].Kind)
			assert.JSONEq(t, spec.JSON, read[i].JSON)
		}
	})
}

func TestANumberBeyondAFloatStaysANumber(t *testing.T) {
	spec := `{"values":[1` + strings.Repeat("0", 400) + `,"1e400"]}`
	written, err := Write([]Spec{{Kind: Model, JSON: spec}})
	require.NoError(t, err)
	read, err := Read("f", written)
	require.NoError(t, err)
	assert.Equal(t, spec, read[0].JSON)
}

func TestToolsBesideTheKeySemantic(t *testing.T) {
	for content, want := range map[string]int{
		"semantic: [{name: m}]\ntools: {search: {kind: http}}\nnotes: [Not ours]": 1,
		"semantic: [{name: m}]\ntools: [{function: f()}]\nnotes: [{relation: t}]": 3,
	} {
		specs, err := Read("f", []byte(content))
		require.NoError(t, err)
		assert.Len(t, specs, want, content)
	}
}
