package pgjson

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"
)

// encoding/json gives up on documents nested deeper than this.
const maxStandardDepth = 10_000

func FuzzNumbers(f *testing.F)    { fuzzFamilies(f, "numbers") }
func FuzzText(f *testing.F)       { fuzzFamilies(f, "text") }
func FuzzTime(f *testing.F)       { fuzzFamilies(f, "time") }
func FuzzAddresses(f *testing.F)  { fuzzFamilies(f, "addresses") }
func FuzzGeometry(f *testing.F)   { fuzzFamilies(f, "geometry") }
func FuzzSearch(f *testing.F)     { fuzzFamilies(f, "search") }
func FuzzContainers(f *testing.F) { fuzzFamilies(f, "containers") }
func FuzzRanges(f *testing.F)     { fuzzFamilies(f, "ranges") }
func FuzzLiterals(f *testing.F)   { fuzzFamilies(f, "literals", "escaped literals") }

// fuzzFamilies checks that any bytes give an error or valid JSON, and that the
// limit cuts in at exactly the length of that JSON.
func fuzzFamilies(f *testing.F, families ...string) {
	var codecs []*Codec
	for _, family := range families {
		for _, s := range samples[family] {
			for size := range len(s.src) + 1 {
				f.Add(uint8(len(codecs)), s.src[:size])
			}
			codecs = append(codecs, codecFor(f, s.oid))
		}
	}
	f.Fuzz(func(t *testing.T, choice uint8, src []byte) {
		src = src[:min(len(src), maxStandardDepth)]
		codec := codecs[int(choice)%len(codecs)]
		got, err := codec.Append(nil, src, 1<<20)
		if err != nil {
			return
		}
		require.True(t, json.Valid(got) && utf8.Valid(got), "%s gave %q", codec.Name, got)

		atLimit, err := codec.Append(nil, src, len(got))
		require.NoError(t, err)
		require.Equal(t, got, atLimit)
		_, err = codec.Append(nil, src, len(got)-1)
		require.ErrorIs(t, err, ErrTooLarge)
	})
}

func FuzzJSONAgreesWithCompact(f *testing.F) {
	f.Add(samples["json"][0].src)
	for _, seed := range []string{"", "01", "1 2", "-", "1.", "1e", "[1,]", `{"a"}`, `{1:2}`, `{"a":1,}`, "[}", "nul", `"\x"`, `"\u12"`, "\"\n\""} {
		f.Add([]byte(seed))
	}
	codec := codecFor(f, pgtype.JSONOID)
	f.Fuzz(func(t *testing.T, src []byte) {
		src = append([]byte{}, src[:min(len(src), maxStandardDepth)]...)
		got, err := codec.Append(nil, src, math.MaxInt)
		var want bytes.Buffer
		if json.Compact(&want, src) != nil || !utf8.Valid(src) {
			require.Error(t, err)
			return
		}
		require.NoError(t, err)
		require.Equal(t, want.String(), string(got))
	})
}
