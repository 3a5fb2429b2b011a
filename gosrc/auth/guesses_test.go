package auth

import (
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/pg"
)

const twoGuesses = 2

func claimant(address, role string) Claimant { return ClaimantOf(pg.Login{Role: role}, address) }

func TestRefusedLoginsBlockOneAddressAndRoleForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var guesses Guesses
		guesser := claimant("192.0.2.1", "a")
		for range twoGuesses {
			guesses.Note(guesser, twoGuesses, errors.New("not about the login"))
			require.NoError(t, guesses.Check(guesser, twoGuesses))
			guesses.Note(guesser, twoGuesses, pg.ErrLoginRefused)
		}
		time.Sleep(failureWindow - time.Second)
		err := guesses.Check(guesser, twoGuesses)
		require.ErrorIs(t, err, ErrTooManyFailures)
		guesses.Note(guesser, twoGuesses, err)
		require.NoError(t, guesses.Check(claimant("192.0.2.2", "a"), twoGuesses))
		require.NoError(t, guesses.Check(claimant("192.0.2.1", "b"), twoGuesses))
		require.NoError(t, guesses.Check(ClaimantOf(pg.Login{Role: "a", Token: pg.Token{Subject: "ann"}}, "192.0.2.1"), twoGuesses))
		time.Sleep(time.Second)
		require.NoError(t, guesses.Check(guesser, twoGuesses))
	})
}

func TestMadeUpRolesNeitherGrowTheTableNorFreeAGuesser(t *testing.T) {
	var guesses Guesses
	guesser := claimant("192.0.2.1", "a")
	guesses.Note(guesser, twoGuesses, pg.ErrLoginRefused)
	guesses.Note(guesser, twoGuesses, pg.ErrLoginRefused)
	for i := range maxTrackedLogins + 500 {
		guesses.Note(claimant("192.0.2.1", strconv.Itoa(i)), twoGuesses, pg.ErrLoginRefused)
	}
	assert.Len(t, guesses.recent, maxTrackedLogins)
	assert.ErrorIs(t, guesses.Check(guesser, twoGuesses), ErrTooManyFailures)
}
