package engine

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mcp_endpoint/gosrc/pg"
)

func TestACallPassesJustWhenTheLastMinuteHasRoom(t *testing.T) {
	steps := rapid.SliceOfN(rapid.SampledFrom([]time.Duration{0, time.Millisecond, time.Second, 10 * time.Second, time.Minute}), 200, 200)
	for seed := range 30 {
		synctest.Test(t, func(t *testing.T) {
			var rates callRates
			var passed []time.Time
			caller, limit := &Caller{Login: pg.Login{Role: "a"}}, 1+seed%5
			for _, step := range steps.Example(seed) {
				time.Sleep(step)
				hasRoom := len(passed) < limit || time.Since(passed[len(passed)-limit]) >= time.Minute
				err := rates.recall(caller)
				if err == nil {
					err = rates.count(caller, limit)
				}
				if require.Equal(t, hasRoom, err == nil); hasRoom {
					passed = append(passed, time.Now())
				}
			}
		})
	}
}

func TestARefusalSaysHowLongToWaitAndIdleRolesAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rates callRates
		caller := &Caller{Login: pg.Login{Role: "a"}}
		require.NoError(t, rates.count(caller, 1))
		time.Sleep(17500 * time.Millisecond)
		require.ErrorContains(t, rates.count(caller, 1), "in 43 seconds")
		time.Sleep(time.Minute)
		require.NoError(t, rates.count(&Caller{Login: pg.Login{Role: "b"}}, 1))
		assert.Len(t, rates.recent, 1)
		assert.Empty(t, rates.refused)
	})
}

func TestStatisticsAreBoundedAndSavedWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "calls.json")
		counts := &statistics{path: path, log: func(line string) { t.Error(line) }, rows: map[statisticsKey]statisticsRow{}}
		for i := range maxStatisticsRows + 1 {
			counts.count(&record{Role: "role" + strconv.Itoa(i), realRole: true, realTool: true})
			time.Sleep(time.Microsecond)
		}
		time.Sleep(time.Second)
		saved, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.NotContains(t, string(saved), `"role0"`)
		assert.Contains(t, string(saved), `"role5000"`)
		assert.Len(t, counts.rows, maxStatisticsRows)
	})
}
