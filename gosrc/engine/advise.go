package engine

import (
	"errors"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools/advice"
	"mcp_endpoint/gosrc/tools/execute"
)

// advise adds to the error of an agent's own SQL what the agent needs for its next call.
func (j *job) advise(err error) error {
	err = execute.AdviseOnSeveral(&j.call, j.explainBlock(err))
	if !j.tool.TakesSQL {
		return err
	}
	if errors.Is(err, errTimeout) {
		return advice.OnTimeout(&j.call, err)
	}
	if pg.Code(err) == "" || j.loan.WasStale() {
		return err
	}
	j.loan.Begin(pg.ReadOnly) // The failed transaction is rolled back, and the error keeps this one from being committed.
	return advice.OnError(&j.call, err)
}
