package lists

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMapKeepsTheOrderAndIsNeverNil(t *testing.T) {
	assert.Equal(t, []string{"2", "1"}, Map([]int{2, 1}, strconv.Itoa))
	assert.Equal(t, []string{}, Map(nil, strconv.Itoa))
}

func TestTryMapStopsAtTheFirstError(t *testing.T) {
	numbers, err := TryMap([]string{"2", "1"}, strconv.Atoi)
	require.NoError(t, err)
	assert.Equal(t, []int{2, 1}, numbers)

	_, err = TryMap([]string{"1", "first", "second"}, strconv.Atoi)
	assert.ErrorContains(t, err, "first")
}
