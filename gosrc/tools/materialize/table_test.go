package materialize

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNamesAreReadAsSQLReadsThem(t *testing.T) {
	longest := strings.Repeat("x", 63)
	for given, want := range map[string]string{
		"Sales": "sales", "MATERIALIZED.Sales": "sales", `"materialized"."Q1 ""a"".b"`: `Q1 "a".b`, "ÜBER_1$": "Über_1$", longest: longest,
	} {
		name, err := parseName(given)
		require.NoError(t, err, given)
		assert.Equal(t, want, name)
	}
	for _, given := range []string{"", `""`, "1st", "a b", "a;b", "public.sales", `"Materialized".a`, `"a"b"`, "\"a\x00\"", "a\n"} {
		_, err := parseName(given)
		assert.ErrorContains(t, err, "is not a table name", given)
	}
	_, err := parseName(strings.Repeat("é", 32))
	assert.ErrorContains(t, err, "longer than 63 bytes")
}
