package rawjson

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAStringsStartSplitsNoCharacter(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Fields(`a é 😀 \n \" \\ \/ \b \f \r \t \u0001 \u00e9 \ud83d\ude00 \ud83d u`))
	rapid.Check(t, func(t *rapid.T) {
		literal := Value(`"` + strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "") + `"`)
		var whole, kept string
		require.NoError(t, json.Unmarshal(literal, &whole))
		size := rapid.IntRange(1, len(literal)).Draw(t, "size")
		start, bytes, characters := literal.Start(size)
		require.LessOrEqual(t, len(start), size)
		require.Greater(t, len(start), size-len(`\ud83d\ude00`))
		require.NoError(t, json.Unmarshal(append(start, '"'), &kept))
		require.True(t, strings.HasPrefix(whole, kept))
		require.Equal(t, []int{len(kept), utf8.RuneCountInString(kept)}, []int{bytes, characters})

		_, bytes, _ = literal.Start(math.MaxInt)
		require.Equal(t, len(whole), bytes)
		require.Equal(t, whole, string(literal.AppendText(literal[:0])), "in place")
	})
}
