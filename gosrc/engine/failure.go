package engine

import (
	"errors"
	"strings"

	"mcp_endpoint/gosrc/cancels"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools/advice"
	"mcp_endpoint/gosrc/tools/execute"
)

// fail is the one place where a job's error is put into words.
func (j *job) fail(err error) *mcp.Reply {
	failure := j.withOutcome(err)
	reply := j.request.Fail(errors.New(failure.Render(j.spell)), j.notices)
	if reply.Error != nil {
		data := failure.Data(j.spell)
		data.LoggedIn = j.session != nil
		reply.Error.Data = data
	}
	return reply
}

// withOutcome adds what became of the changes of a call that could have made some.
func (j *job) withOutcome(err error) fault.Error {
	failure := fault.Of(err)
	switch {
	case !j.meansToWrite || errors.Is(err, pg.ErrOutcomeUnknown):
	case j.commitsEarly:
		const warning = "This statement can commit as it goes, so its earlier commits may have stayed. Check before you retry."
		failure.Detail = fault.Textf("%s", strings.TrimSpace(failure.Detail.Spell(j.spell)+"\n"+warning))
	case errors.Is(err, cancels.ErrCancelled): // The client has asked for the rollback.
	case failure.Code == "": // Postgres's own message stays as it is.
		failure.Message = fault.Textf("%s; nothing was committed", failure.Message)
	}
	return failure
}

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
