package main

import (
	"errors"
	"flag"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"mcp_endpoint/gosrc/dev/sandbox"
)

var only = flag.String("only", "", "run only the workloads whose names contain this")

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
			// DBHub has no tools of the user's. On the other workloads with 16 clients, it and new logins are far behind.
			crowded := load.clients > 1 && load != smallCalls
			if who == p.dbhub && load.tool != "execute_sql" || crowded && (who == p.fresh || who == p.floorLogin) {
				continue
			}
			if strings.Contains(load.name, *only) {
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

// warmUp precedes a turn of many clients, for every contender. It fills the pools, which may have emptied since the last turn.
const warmUp = 300 * time.Millisecond

func (m *measurement) take(keep bool) error {
	clients := make([]client, m.workload.clients)
	for i := range clients {
		var err error
		if clients[i], err = m.contender.connect(m.workload); err != nil {
			return err
		}
		defer clients[i].close() //nolint:errcheck // The turn is over.
	}

	if len(clients) > 1 {
		if _, err := callFor(warmUp, clients); err != nil {
			return err
		}
	}
	samples, err := callFor(m.workload.turn, clients)
	if keep {
		m.samples = append(m.samples, samples...)
	}
	return err
}

func callFor(turn time.Duration, clients []client) (samples []float64, err error) {
	var (
		running   errgroup.Group
		mu        sync.Mutex
		latencies []float64
	)
	started := time.Now()
	for _, c := range clients {
		running.Go(func() error {
			var own []float64
			for len(own) < 3 || time.Since(started) < turn {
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
	err = running.Wait()
	if len(clients) > 1 {
		latencies = []float64{float64(len(latencies)) / time.Since(started).Seconds()}
	}
	return latencies, err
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
