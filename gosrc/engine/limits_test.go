package engine

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyLinesOfCallsWithoutALoginAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines []string
		audit := newAuditLog(func(line string) { lines = append(lines, line) })
		call := &record{logged: true}
		for range 250 {
			audit.write(call)
		}
		call.realRole = true
		audit.write(call)
		require.Len(t, lines, 202)
		assert.Contains(t, lines[200], "50 calls")
	})
}
