package rawjson

import (
	"encoding/json"
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var awkwardText = rapid.OneOf(rapid.String(), rapid.StringOf(rapid.SampledFrom([]rune("\"\\\n\x00\x7f{}[] é😀"))))

func TestEscapedTextReadsBack(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		text := awkwardText.Draw(t, "text")
		quoted := AppendString(nil, text)
		require.Len(t, quoted, EscapedLen(text)+2)
		require.Regexp(t, "^[ -~]*$", ASCII(quoted))
		for _, form := range []string{string(quoted), ASCII(quoted)} {
			var read string
			require.NoError(t, json.Unmarshal([]byte(form), &read))
			require.Equal(t, text, read)
		}
		limit := rapid.IntRange(0, len(quoted)).Draw(t, "limit")
		_, fits := AppendEscaped(nil, text, limit)
		require.Equal(t, EscapedLen(text) <= limit, fits)
	})
}

func TestOutlineKeepsOnlyTheTopLevel(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		id, nested := awkwardText.Draw(t, "id"), awkwardText.Draw(t, "nested")
		text, err := json.MarshalIndent(map[string]any{"a": map[string]any{"id": []string{nested}}, "id": id, "z": []string{nested}}, "", " ")
		require.NoError(t, err)
		var outline Outline
		for piece := range slices.Chunk(text, rapid.IntRange(1, 9).Draw(t, "piece")) {
			_, _ = outline.Write(piece)
		}
		require.JSONEq(t, `{"a":{},"z":[],"id":`+string(AppendString(nil, id))+`}`, string(outline.Value()))
	})
}
