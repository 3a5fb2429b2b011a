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

func TestFilterAndAll(t *testing.T) {
	numbers, isOdd := []int{1, 2, 3}, func(n int) bool { return n%2 == 1 }
	assert.Equal(t, []int{1, 3}, Filter(numbers, isOdd))
	assert.Equal(t, []int{1, 2, 3}, numbers)
	assert.False(t, All(numbers, isOdd))
	assert.True(t, All([]int{1, 3}, isOdd))
	assert.True(t, All(nil, isOdd))
}

func TestAppendNewSkipsWhatIsThere(t *testing.T) {
	assert.Equal(t, []string{"a", "", "b"}, AppendNew([]string{"a"}, "", "a", "b", "b"))
}

func TestJoinSomeCountsWhatDoesNotFit(t *testing.T) {
	items := []string{"ab", "cd", "ef"}
	assert.Equal(t, "ab, cd, ef", JoinSome(items, 10))
	assert.Equal(t, "ab, cd and 1 more", JoinSome(items, 9))
}
