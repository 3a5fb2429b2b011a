package specfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestEveryLayoutGivesTheSameSpec(t *testing.T) {
	const want = `{"name":"é","on":true,"values":["007",0.10,12345678901234567890123,"2025-01-01","no",null]}`
	const model = "- name: é\n  on: True\n  values: [007, 0.10, 12345678901234567890123, 2025-01-01, no, ~]\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(model)
	require.NoError(t, err)
	for _, content := range []string{
		model, utf16, "\ufeff" + strings.ReplaceAll(model, "\n", "\r\n"), "models:\n" + model + "metrics:\n", "---\n" + model + "---\n",
		"other: 1\nsemantic:\n models:\n " + strings.ReplaceAll(model, "\n", "\n "),
		"{\n\t\"models\": [\n\t\t" + strings.Replace(want, "é", `\u00e9`, 1) + "\n\t]\n}",
		"base: &base {name: other, on: true}\nsemantic: [{name: é, <<: [*base, {values: [007, 0.10, 12345678901234567890123, 2025-01-01, no, ~]}]}]",
	} {
		specs, err := Read("f", []byte(content))
		require.NoError(t, err, content)
		require.Len(t, specs, 1, content)
		assert.Equal(t, want, specs[0].JSON, content)
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for content, want := range map[string]string{
		"":                           "f:1: the file holds no models",
		"models: []\nmodles: []":     `f:2: unknown key "modles"`,
		"models:\n  name: x":         "f:2: expected a list",
		"- name: a\n  name: b":       `f:2: the key "name" is given twice`,
		"- a: 1\n  b: 2\n\tc: 3\n":   "f:2: found a tab character",
		"a: b: c":                    "f:1: mapping values",
		"- &a [*a]":                  "f:1: nested deeper",
		"- &a {<<: *a}":              "f:1: the file expands",
		"- a: 1\r\n  b: Gr\xf6\xdfe": "f:2: the line is not valid UTF-8",
		"- a: 1\r\x1a":               "f:2: control characters are not allowed",
		"models:\n\t- a: 1":          `"\t- a: 1"`,
		"- a:\u00a01\n  b: 2":        `"- a:\u00a01"`,
		"```yaml\n- a: 1\n```":       "\"```yaml\"",
		"- {a: Sales, net of tax}":   `f:1: the key "net of tax" has no value`,
		"&a {semantic: *a}":          "f:1: ",
	} {
		_, err := Read("f", []byte(content))
		assert.ErrorContains(t, err, want, content)
	}
}

func TestLocate(t *testing.T) {
	specs, err := Read("f", []byte("metrics: []\nmodels:\n- name: m\n  measures:\n  - name: a\n  - name: b\n    expr:\n      x\n"))
	require.NoError(t, err)
	for message, want := range map[string]string{
		"measures[1].expr: bad": "f:7", "measures[1].agg: is required": "f:6", "measures[9]: x": "f:4", "permission denied": "f:3",
	} {
		assert.Equal(t, want, specs[0].Locate(message), message)
	}
}

func TestJSONThatIsNotYAML(t *testing.T) {
	const raw = "\x7f \u0085 \u2028 "
	const content = `[{"a": "\ud83d\ude00 \/ \\ud83d\\ude00 \u00e9\n` + raw + `"}]`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
	require.NoError(t, err)
	for _, saved := range []string{content, "\ufeff" + content, utf16} {
		specs, err := Read("f", []byte(saved))
		require.NoError(t, err)
		assert.JSONEq(t, `{"a":"😀 / \\ud83d\\ude00 é\n`+raw+`"}`, specs[0].JSON)
	}
}
