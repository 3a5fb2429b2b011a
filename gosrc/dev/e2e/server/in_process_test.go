package server

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/endpoint"
)

// TestServerIsFreeOfRacesAndLeaks runs the server inside the test, where the race detector and goleak can see it.
// It is not parallel, so every new goroutine is its own.
func TestServerIsFreeOfRacesAndLeaks(t *testing.T) {
	db := harness.Boot(t, sandbox.Options{Settings: harness.EndpointSettings([]string{"enabled", "off"})})
	db.Admin("CREATE EXTENSION mcp_endpoint")
	agents := []*harness.Agent{db.Agent("a"), db.Agent("b"), db.As("a", "wrong")}
	settings := map[string]string{}
	for _, row := range db.Admin("SELECT name, setting FROM pg_settings") {
		settings["postgres."+row[0]], settings[strings.TrimPrefix(row[0], harness.Setting)] = row[1], row[1]
	}
	settings["enabled"], settings["port"], settings["max_connections"] = "on", strconv.Itoa(db.EndpointPort), "6"

	down, supervisor := io.Pipe()
	reload := func(reuse string) {
		settings["reuse_connections"] = reuse
		assert.NoError(t, json.NewEncoder(supervisor).Encode(settings))
	}
	beforeStart := goleak.IgnoreCurrent()
	go endpoint.Run(t.Context(), down, io.Discard)
	reload("on")
	require.NoError(t, db.WaitServing())
	atRest := goleak.IgnoreCurrent()

	statements := []string{"SELECT 1", "SELECT 1/0", "SELECT generate_series(1, 20000)", "SELECT pg_sleep(0.02)", "COPY pg_am TO STDOUT", "BEGIN"}
	harness.InParallel(12, func(worker int) {
		caller := agents[worker%len(agents)].With("Mcp-Session-Id", strconv.Itoa(worker/2))
		for i := range 60 {
			ctx, hangUp := context.WithTimeout(t.Context(), time.Duration(1+i%7*i)*time.Millisecond)
			switch {
			case worker == 0 && i%10 == 0:
				reload([]string{"off", "on"}[i/10%2])
			case i%9 == 0:
				_, _ = caller.Send(ctx, harness.CancelMessage("1"))
			default:
				_, _ = caller.Try(ctx, []string{"execute_sql", "query"}[i%4/3], args{"sql": statements[(i+worker)%len(statements)]})
			}
			hangUp()
		}
	})
	assert.Equal(t, `[{"x":1}]`, agents[1].SQL("SELECT 1 AS x"))

	db.AwaitNoBackends()
	awaitNoLeak := func(since goleak.Option) {
		assert.EventuallyWithT(t, func(t *assert.CollectT) {
			http.DefaultClient.CloseIdleConnections()
			assert.NoError(t, goleak.Find(since, goleak.IgnoreAnyFunction("github.com/stretchr/testify/assert.EventuallyWithT")))
		}, harness.Patience, 10*time.Millisecond)
	}
	awaitNoLeak(atRest)
	require.NoError(t, supervisor.Close())
	awaitNoLeak(beforeStart)
}
