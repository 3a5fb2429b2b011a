package engine

import (
	"errors"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools/advice"
)

// advise adds to the error of an agent's own SQL what the agent needs for its next call.
func (j *job) advise(err error) error {
	if err = j.adviseOnSeveral(j.explainBlock(err)); !j.tool.TakesSQL {
		return err
	}
	if _, timedOut := errors.AsType[timeoutError](err); timedOut {
		return advice.OnTimeout(&j.call, err)
	}
	if pg.Code(err) == "" || j.loan.WasStale() {
		return err
	}
	j.loan.Begin(pg.ReadOnly) // The failed transaction is rolled back, and the error keeps this one from being committed.
	return advice.OnError(&j.call, err)
}
