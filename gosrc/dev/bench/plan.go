package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"mcp_endpoint/gosrc/dev/sandbox"
)

// workload is a call, how many clients make it at once, and what it must return.
type workload struct {
	name                 string
	tool, arguments, sql string
	clients              int
	turn                 time.Duration
	// The first column counts up from firstValue.
	column           string
	rows, firstValue int
}

func sqlWorkload(name, sql string, clients int, turn time.Duration, column string, rows, firstValue int) *workload {
	return &workload{name, "execute_sql", fmt.Sprintf(`{"sql":%q}`, sql), sql, clients, turn, column, rows, firstValue}
}

var (
	smallCall   = sqlWorkload("small call, ms", "SELECT 41 + 1 AS answer", 1, 200*time.Millisecond, "answer", 1, 42)
	catalogCall = &workload{"catalog tool, ms", "add_one", `{"n":41}`, smallCall.sql, 1, 200 * time.Millisecond, "answer", 1, 42}
	// Its turn is as long as a reused connection lives, so that logins weigh what they do in a steady state.
	manyClients = sqlWorkload("16 clients, calls/s", smallCall.sql, 16, 2*time.Second, "answer", 1, 42)
	manyRows    = sqlWorkload("10,000 rows, ms", "SELECT * FROM wide", 1, 300*time.Millisecond, "id", 10000, 1)
	workloads   = []*workload{smallCall, catalogCall, manyClients, manyRows}
)

type contender struct {
	name    string
	connect func(*workload) (client, error)
}

// plan is every contender on every workload.
type plan struct {
	fresh, reuse, toolbox, dbhub, floorLogin, floorHeld *contender
	measurements                                        []*measurement
}

func (p *plan) contenders() []*contender {
	return []*contender{p.floorLogin, p.fresh, p.reuse, p.toolbox, p.dbhub, p.floorHeld}
}

func newPlan(cluster *sandbox.Cluster, all *servers) *plan {
	peer := func(name string, of *server) *contender {
		return &contender{name, func(load *workload) (client, error) { return mcpClient(of, load) }}
	}
	floor := func(name string, logInEachTime bool) *contender {
		return &contender{name, func(load *workload) (client, error) { return floorClient(cluster, load, logInEachTime) }}
	}
	mode := &reuseSwitch{cluster: cluster}
	ours := func(name string, reuse bool) *contender {
		return &contender{name, func(load *workload) (client, error) {
			if err := mode.set(reuse); err != nil {
				return client{}, err
			}
			return mcpClient(&all.endpoint, load)
		}}
	}
	p := &plan{
		fresh: ours("endpoint", false), reuse: ours("endpoint, reuse", true),
		toolbox: peer("Toolbox", &all.toolbox), dbhub: peer("DBHub", &all.dbhub),
		floorLogin: floor("floor, new login", true), floorHeld: floor("floor, held", false),
	}
	for _, load := range workloads {
		for _, who := range p.contenders() {
			if who != p.dbhub || load != catalogCall {
				p.measurements = append(p.measurements, &measurement{contender: who, workload: load})
			}
		}
	}
	return p
}

// reuseSwitch lets one endpoint process serve both modes, so that its peak memory covers both.
type reuseSwitch struct {
	cluster *sandbox.Cluster
	on      bool
}

func (s *reuseSwitch) set(on bool) error {
	if s.on == on {
		return nil
	}
	s.on = on
	// The allowed origin shows from outside when the settings have arrived.
	origin := "http://reuse-" + strconv.FormatBool(on)
	err := s.cluster.Configure(map[string]string{"edb.endpoints_mcp_reuse_connections": strconv.FormatBool(on), "edb.endpoints_mcp_allowed_origins": origin})
	if err != nil {
		return err
	}
	probe, err := http.NewRequest(http.MethodOptions, s.cluster.URL(), nil)
	if err != nil {
		return err
	}
	probe.Header.Set("Origin", origin)
	for range 1000 {
		time.Sleep(10 * time.Millisecond)
		if response, err := http.DefaultClient.Do(probe); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusNoContent {
			return nil
		}
	}
	return errors.New("the endpoint did not reload")
}

// measurement gathers a latency for each call of one client, or a rate for each turn of many.
type measurement struct {
	contender *contender
	workload  *workload
	samples   []float64
}

func (m *measurement) take(keep bool) error {
	clients := make([]client, m.workload.clients)
	for i := range clients {
		var err error
		if clients[i], err = m.contender.connect(m.workload); err != nil {
			return err
		}
		defer clients[i].close() //nolint:errcheck // The turn is over.
	}

	var (
		running   errgroup.Group
		mu        sync.Mutex
		latencies []float64
	)
	started := time.Now()
	for _, c := range clients {
		running.Go(func() error {
			var own []float64
			for len(own) < 3 || time.Since(started) < m.workload.turn {
				before := time.Now()
				err := c.call()
				own = append(own, time.Since(before).Seconds()*1000)
				if err = errors.Join(err, c.check()); err != nil {
					return err
				}
			}
			mu.Lock()
			defer mu.Unlock()
			latencies = append(latencies, own...)
			return nil
		})
	}
	err := running.Wait()
	if len(clients) > 1 {
		latencies = []float64{float64(len(latencies)) / time.Since(started).Seconds()}
	}
	if keep {
		m.samples = append(m.samples, latencies...)
	}
	return err
}

// median is 0 for a measurement that is not in the plan.
func (p *plan) median(who *contender, load *workload) float64 {
	for _, m := range p.measurements {
		if m.contender == who && m.workload == load && len(m.samples) > 0 {
			slices.Sort(m.samples)
			return m.samples[len(m.samples)/2]
		}
	}
	return 0
}
