package parquet

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCountsAreCheckedBeforeDecoding(t *testing.T) {
	_, err := cutRuns([]byte{0xfe, 0xff, 0xff, 0xff, 0x0f, 1}, 1, 10)
	assert.ErrorIs(t, err, errMiscounted, "a run of two billion values")
	_, _, err = cutDeltas([]byte{0x80, 1, 4, 0xff, 0xff, 0xff, 0xff, 7, 0}, 10)
	assert.ErrorIs(t, err, errMiscounted, "two billion deltas")
}
