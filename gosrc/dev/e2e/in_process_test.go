package e2e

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

	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/endpoint"
)

// TestServerIsFreeOfRacesAndLeaks runs the server inside the test, where the race detector and goleak can see it.
// It is not parallel, so every new goroutine is its own.
func TestServerIsFreeOfRacesAndLeaks(t *testing.T) {
	db := boot(t, sandbox.Options{Settings: endpointSettings([]string{"enabled", "off"})})
	db.admin("CREATE EXTENSION mcp_endpoint")
	agents := []*agent{db.agent("a"), db.agent("b"), db.as("a", "wrong")}
	settings := map[string]string{}
	for _, row := range db.admin("SELECT name, setting FROM pg_settings") {
		settings["postgres."+row[0]], settings[strings.TrimPrefix(row[0], setting)] = row[1], row[1]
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
	inParallel(12, func(worker int) {
		caller := agents[worker%len(agents)].with("Mcp-Session-Id", strconv.Itoa(worker/2))
		for i := range 60 {
			ctx, hangUp := context.WithTimeout(t.Context(), time.Duration(1+i%7*i)*time.Millisecond)
			switch {
			case worker == 0 && i%10 == 0:
				reload([]string{"off", "on"}[i/10%2])
			case i%9 == 0:
				_, _ = caller.send(ctx, cancelMessage("1"))
			default:
				_, _ = caller.try(ctx, []string{"execute_sql", "query"}[i%4/3], args{"sql": statements[(i+worker)%len(statements)]})
			}
			hangUp()
		}
	})
	assert.Equal(t, `[{"x":1}]`, agents[1].sql("SELECT 1 AS x"))

	db.awaitNoBackends()
	awaitNoLeak := func(since goleak.Option) {
		assert.EventuallyWithT(t, func(t *assert.CollectT) {
			http.DefaultClient.CloseIdleConnections()
			assert.NoError(t, goleak.Find(since, goleak.IgnoreAnyFunction("github.com/stretchr/testify/assert.EventuallyWithT")))
		}, patience, 10*time.Millisecond)
	}
	awaitNoLeak(atRest)
	require.NoError(t, supervisor.Close())
	awaitNoLeak(beforeStart)
}
