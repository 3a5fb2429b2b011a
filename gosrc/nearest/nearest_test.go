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
	assert.Equal(t, []string{"category", "categorier"}, Names("categories", []string{"categorier", "category"}, 2))
	assert.Equal(t, []string{"last_name", "fax"}, Names("name", []string{"fax", "last_name"}, 2))
	assert.False(t, Close("name", "fax"))
}

func TestFormsGoBothWays(t *testing.T) {
	for singular, plural := range map[string]string{
		"country": "countries", "movie": "movies", "genre": "genres", "status": "statuses", "address": "addresses", "box": "boxes",
		"batch": "batches", "shelf": "shelves", "analysis": "analyses", "index": "indices", "person": "people", "medium": "media",
	} {
		assert.Contains(t, Forms(singular), plural)
		assert.Contains(t, Forms(plural), singular)
	}
	assert.Empty(t, Singulars("class"))
	assert.Equal(t, []string{"as"}, Forms("as"))
}
