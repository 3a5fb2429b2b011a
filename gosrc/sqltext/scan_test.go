package sqltext

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestNames(t *testing.T) {
	assert.Equal(t, [][]string{{"SELECT"}, {"t"}, {"a$1"}, {"FROM"}, {"shop", `"Ship.Log"`}, {"é"}},
		slices.Collect(Names(`SELECT t.*, 1.5, E'x.y', $2, a$1 FROM shop . /* c.d */ "Ship.Log" é`)))
}

func TestScanGivesTrueOffsets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sql, end := rapid.StringOf(rapid.RuneFrom([]rune("ae1$'\"\\-/*. \né"))).Draw(t, "sql"), 0
		for offset, token := range Scan(sql) {
			require.GreaterOrEqual(t, offset, end)
			require.NotEmpty(t, token)
			end = offset + len(token)
			require.Equal(t, sql[offset:end], token)
		}
	})
}
