package engine

import (
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
)

func jobOf(address, role string) *job {
	calls := settings.Calls{LoginFailuresPerMinute: 2, Policy: settings.Policy{LogCalls: "all"}}
	return &job{request: new(mcp.Request), setup: &setup{Settings: Settings{Calls: calls}}, caller: &Caller{Login: pg.Login{Role: role}, Address: address}}
}

func TestRefusedLoginsBlockOneAddressAndRoleForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var failures loginFailures
		guesser := jobOf("192.0.2.1", "a")
		for range 2 {
			failures.note(guesser, errors.New("not about the login"))
			require.NoError(t, failures.check(guesser))
			failures.note(guesser, pg.ErrLoginRefused)
		}
		time.Sleep(failureWindow - time.Second)
		require.ErrorIs(t, failures.check(guesser), errTooManyFailures)
		require.NoError(t, failures.check(jobOf("192.0.2.2", "a")))
		require.NoError(t, failures.check(jobOf("192.0.2.1", "b")))
		time.Sleep(time.Second)
		require.NoError(t, failures.check(guesser))
	})
}

func TestMadeUpRolesNeitherGrowTheTableNorFreeAGuesser(t *testing.T) {
	var failures loginFailures
	guesser := jobOf("192.0.2.1", "a")
	failures.note(guesser, pg.ErrLoginRefused)
	failures.note(guesser, pg.ErrLoginRefused)
	for i := range maxTrackedLogins + 500 {
		failures.note(jobOf("192.0.2.1", strconv.Itoa(i)), pg.ErrLoginRefused)
	}
	assert.Len(t, failures.recent, maxTrackedLogins)
	assert.ErrorIs(t, failures.check(guesser), errTooManyFailures)
}

func TestOnlyLinesOfCallsWithoutALoginAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines []string
		audit := newAuditLog(func(line string) { lines = append(lines, line) })
		call := jobOf("192.0.2.1", "a")
		for range 250 {
			audit.record(call, 0, errNoCredentials)
		}
		call.session = new(pg.Session)
		audit.record(call, 0, nil)
		require.Len(t, lines, 202)
		assert.Contains(t, lines[200], "50 calls")
	})
}
