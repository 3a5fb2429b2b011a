package memory

import (
	"bytes"
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTextsKeepTheirBytesAndRepayTheBudget(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		const size = 300 << 10
		budget := NewBudget(size)
		texts := []*Text{budget.Lease().Text(), budget.Lease().Text()}
		want := make([][]byte, len(texts))
		for step := range rapid.IntRange(1, 30).Draw(t, "steps") {
			i := rapid.IntRange(0, 1).Draw(t, "text")
			piece := bytes.Repeat([]byte{byte(step)}, rapid.IntRange(0, 3*chunkSize).Draw(t, "size"))
			draft, err := texts[i].Draft(rapid.IntRange(0, len(piece)).Draw(t, "guess"), size, func(dst []byte, limit int) ([]byte, error) {
				if len(piece) > limit {
					return nil, ErrFull
				}
				return append(dst, piece...), nil
			})
			if err == nil {
				_, err = texts[i].Write(draft)
			}
			if err == nil {
				want[i] = append(want[i], piece...)
			}
			require.GreaterOrEqual(t, budget.free.Load(), int64(0))
		}
		for i, text := range texts {
			require.Equal(t, len(want[i]), text.Len())
			require.True(t, bytes.Equal(want[i], bytes.Join(slices.Collect(text.Chunks()), nil)))
			text.Reset()
		}
		require.EqualValues(t, size, budget.free.Load())
	})
}

func TestSmallRequestsPassASpentBudget(t *testing.T) {
	budget := NewBudget(0)
	lease := budget.Lease()
	require.NoError(t, lease.Reserve(8192))
	_, err := lease.Text().Write([]byte("[]"))
	require.NoError(t, err)

	assert.ErrorIs(t, budget.Lease().Reserve(1<<20), ErrBusy)
}
