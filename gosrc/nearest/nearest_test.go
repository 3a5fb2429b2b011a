package nearest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNames(t *testing.T) {
	candidates := []string{"orders.status", "orders.revenue", "refunds.total", "orders.revenue"}
	assert.Equal(t, []string{"orders.revenue", "orders.status"}, Names("Orders.Revenu", candidates, 2))
	assert.Empty(t, Names("x", nil, 3))
	assert.Equal(t, 3, editDistance([]rune("kitten"), []rune("sitting")))
}
