package transport

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachHolderLeavesRoomForTheNext(t *testing.T) {
	var all shares
	fill := func(who holder) (held int) {
		for all.take(who, 1) {
			held++
		}
		return held
	}
	assert.Equal(t, []int{768, 192, 48, 12}, []int{fill(1), fill(2), fill(3), fill(4)})
	all.giveBack(1, 768)
	assert.NotContains(t, all.held, holder(1))
	assert.False(t, all.take(5, 580), "a batch is taken whole or not at all")
	assert.Equal(t, 579, fill(5))
}
