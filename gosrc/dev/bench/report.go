package main

import (
	"fmt"
	"io"
	"math"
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
	overFloor := func(load *workload) float64 { return p.median(p.fresh, load) / p.median(p.floorLogin, load) }
	overToolbox := func(load *workload) float64 { return p.median(p.reuse, load) / p.median(p.toolbox, load) }
	fasterPeer := min(p.median(p.toolbox, manyRows), p.median(p.dbhub, manyRows))
	for _, goal := range []struct {
		name                   string
		ratio, atLeast, atMost float64
	}{
		{name: "small call / new-login floor", ratio: overFloor(smallCall), atMost: 1.15},
		{name: "small tool / new-login floor", ratio: overFloor(smallTool), atMost: 1.15},
		{name: "look-up tool / new-login floor", ratio: overFloor(lookUpCall), atMost: 1.15},
		{name: "writing tool / new-login floor", ratio: overFloor(writeCall), atMost: 1.15},
		{name: "10,000 rows: faster peer / endpoint", ratio: fasterPeer / p.median(p.fresh, manyRows), atLeast: 4},
		{name: "look-up tool, 16 clients: reuse / Toolbox", ratio: overToolbox(lookUpCalls), atLeast: 1.15},
		{name: "new SQL, 16 clients: reuse / Toolbox", ratio: overToolbox(newSQLCalls), atLeast: 1.15},
		{name: "look-up tool, time: reuse / Toolbox", ratio: overToolbox(lookUpCall), atMost: 1},
		{name: "new SQL, time: reuse / Toolbox", ratio: overToolbox(newSQLCall), atMost: 1},
		{name: "small call, 16 clients: reuse / Toolbox", ratio: overToolbox(smallCalls), atLeast: 1},
		{name: "peak memory / 50 MB", ratio: peak.endpoint / 50, atMost: 1},
	} {
		if goal.ratio == 0 || math.IsNaN(goal.ratio) || math.IsInf(goal.ratio, 0) {
			continue // -only has left its workload out.
		}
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
