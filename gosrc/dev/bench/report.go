package main

import (
	"fmt"
	"io"
	"text/tabwriter"
)

func (p *plan) report(out io.Writer, idle, peak memory) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "median")
	for _, who := range p.contenders() {
		fmt.Fprint(table, "\t", who.name)
	}
	for _, load := range workloads {
		fmt.Fprint(table, "\n", load.name)
		for _, who := range p.contenders() {
			fmt.Fprint(table, "\t", figure(p.median(who, load)))
		}
	}
	fmt.Fprintf(table, "\nidle memory, MB\t-\t%.0f\t(same process)\t%.0f\t%.0f\t-", idle.endpoint, idle.toolbox, idle.dbhub)
	fmt.Fprintf(table, "\npeak memory, MB\t-\t%.0f\t(same process)\t%.0f\t%.0f\t-", peak.endpoint, peak.toolbox, peak.dbhub)

	fmt.Fprint(table, "\n\nratio\tmeasured\tgoal\n")
	floor := p.median(p.floorLogin, smallCall)
	fasterPeer := min(p.median(p.toolbox, manyRows), p.median(p.dbhub, manyRows))
	for _, goal := range []struct {
		name                   string
		ratio, atLeast, atMost float64
	}{
		{name: "small call / new-login floor", ratio: p.median(p.fresh, smallCall) / floor, atMost: 1.15},
		{name: "catalog tool / new-login floor", ratio: p.median(p.fresh, catalogCall) / floor, atMost: 1.5},
		{name: "10,000 rows: faster peer / endpoint", ratio: fasterPeer / p.median(p.fresh, manyRows), atLeast: 2},
		{name: "16 clients: reuse / Toolbox", ratio: p.median(p.reuse, manyClients) / p.median(p.toolbox, manyClients), atLeast: 1.2},
		{name: "small call: reuse / Toolbox", ratio: p.median(p.reuse, smallCall) / p.median(p.toolbox, smallCall), atMost: 1},
		{name: "idle memory / 30 MB", ratio: idle.endpoint / 30, atMost: 1},
		{name: "peak memory / Toolbox's", ratio: peak.endpoint / peak.toolbox, atMost: 1},
	} {
		bound, met := fmt.Sprint("at least ", goal.atLeast), goal.ratio >= goal.atLeast
		if goal.atMost > 0 {
			bound, met = fmt.Sprint("at most ", goal.atMost), goal.ratio <= goal.atMost
		}
		fmt.Fprintf(table, "%s\t%.2f\t%s\t%s\n", goal.name, goal.ratio, bound, map[bool]string{true: "met", false: "MISSED"}[met])
	}
	return table.Flush()
}

func figure(value float64) string {
	switch {
	case value == 0:
		return "-"
	case value >= 100:
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}
