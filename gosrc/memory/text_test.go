package memory

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/fault"
)

// filler renders size bytes, and checks that the lease has paid for all that it is offered.
func filler(t *testing.T, lease *Lease, size int) func([]byte, int) ([]byte, error) {
	return func(dst []byte, limit int) ([]byte, error) {
		require.LessOrEqual(t, limit, cap(dst))
		require.LessOrEqual(t, cap(dst), lease.held)
		if size > limit {
			return nil, ErrFull
		}
		return dst[:size], nil
	}
}

func TestADraftIsPaidForBeforeItIsRendered(t *testing.T) {
	lease := NewBudget(4 << 20).Lease()
	text := lease.Text()
	draft, err := text.Draft(1, 10<<20, filler(t, lease, 1<<20))
	require.NoError(t, err)
	assert.Len(t, draft, 1<<20)
	assert.Less(t, lease.held, 2<<20+chunkSize, "the smaller tries are paid back")

	_, err = text.Draft(1, 3<<20, filler(t, lease, 3<<20+1))
	assert.ErrorIs(t, err, ErrFull)
	_, err = text.Draft(1, 10<<20, filler(t, lease, 5<<20))
	assert.ErrorIs(t, err, ErrBusy)
	_, err = text.Draft(1, -1, filler(t, lease, 0))
	assert.ErrorIs(t, err, ErrFull)
	text.Reset()
	assert.Zero(t, lease.held)
}

func TestNoWritePassesTheCap(t *testing.T) {
	text := NewBudget(0).Lease().Text()
	text.Limit(4, 0)
	_, err := text.Write([]byte("abcd"))
	require.NoError(t, err)
	_, err = text.Write([]byte("e"))
	assert.Equal(t, "the result has more than 4 bytes of JSON, the cap set by --max-result-bytes", fault.Of(err).Message.Spell(fault.AsFlag))
	assert.Equal(t, 4, text.Len())

	text.Reset()
	text.Limit(4, 5)
	_, err = text.Write([]byte(`"""`))
	assert.ErrorContains(t, err, "the escaped line counts too")
}
