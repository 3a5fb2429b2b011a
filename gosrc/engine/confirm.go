package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"mcp_endpoint/gosrc/changes"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
)

var (
	errAsking    = errors.New("the call needs the user's confirmation")
	errDeclined  = fault.New("the user declined this change").WithHint("Do not try it in another way. Ask them what they want.")
	errDismissed = errors.New("the question about this change was closed without a yes")
	errExpired   = fault.New("the time to confirm this change has expired").WithHint("Call again to ask again.")
	errUsed      = errors.New("the question about this change has been answered already")
	errForged    = errors.New("requestState is not one that this server has issued for this call and login since it started")
)

// confirmation is how far a job has come in asking the person. A call that is over its limits runs twice:
// once to learn what to ask, and again after a yes. Nothing is held in Postgres in between.
type confirmation struct {
	// wanted is what the first run changed, if the person is to be asked about it.
	wanted *changes.Summary
	// probing has the first run send a COMMIT that must fail, to learn what its deferred triggers change.
	probing bool
	// After the answer, shown is what the person has agreed to, or refusal is why the call may not run.
	shown   *changes.Summary
	refusal error
	// stateRead is set once the request's state has been used up, so that a retry on another connection does not try again.
	stateRead bool
}

func (c *confirmation) takeAnswer(action mcp.Action, shown *changes.Summary) {
	switch action {
	case mcp.Accept:
		c.shown = shown
	case mcp.Decline:
		c.refusal = errDeclined
	case mcp.Dismiss:
		c.refusal = errDismissed
	}
}

func (j *job) canAsk() bool {
	if j.request.Stateless {
		return j.request.CanElicit()
	}
	return j.caller.CanAsk
}

// performConfirmed runs a call, and asks the person if that is needed. It returns a reply only in place of the tool's result.
func (j *job) performConfirmed(ctx context.Context, stages ...stage) (*mcp.Reply, error) {
	err := j.perform(ctx, stages...)
	switch wanted := j.confirmation.wanted; {
	case errors.Is(j.confirmation.refusal, errForged), errors.Is(j.confirmation.refusal, errOtherReplica):
		failure := j.withOutcome(j.confirmation.refusal)
		return j.request.Refuse(&mcp.Error{Code: mcp.InvalidParams, Message: failure.Render(j.spell)}), nil
	case wanted == nil:
		return nil, err
	case j.request.Stateless:
		return j.request.InputRequired(j.question(wanted), j.states.issue(j.fingerprint(), wanted, time.Now().Add(j.ConfirmWithin))), nil
	default:
		j.ask(ctx, wanted)
		return nil, j.perform(ctx, stages...)
	}
}

// readConfirmation is the stage that lets a call go on if it has no answer yet, or a yes.
func (j *job) readConfirmation() error {
	if c := &j.confirmation; j.request.Stateless && j.request.State != nil && !c.stateRead {
		c.stateRead = true
		c.refusal = j.checkReplica(j.caller, j.request.State.String())
		if c.refusal != nil {
			return c.refusal
		}
		var shown *changes.Summary
		shown, c.refusal = j.states.redeem(j.request.State.String(), j.fingerprint())
		if c.refusal == nil {
			c.takeAnswer(j.request.Action, shown)
		}
	}
	return j.confirmation.refusal
}

// fingerprint stands for this call by this person. The arguments are those read, so their order and spacing do not count.
func (j *job) fingerprint() []byte {
	text, _ := json.Marshal([]any{personOf(j.caller), j.name, j.call.Args}) // Strings, lists and maps always encode.
	return text
}

// personOf leaves out what can differ between two requests of one person.
func personOf(caller *Caller) pg.Login {
	person := caller.Login
	person.Remote, person.Expires = false, time.Time{}
	if person.HasToken() {
		person.Password = "" // That of the passfile, which can change.
	}
	return person
}

// asked names a question that a call is waiting on.
type asked struct {
	person pg.Login
	id     string
}

// ask sends the question on the call's own stream, and waits for the answer.
func (j *job) ask(ctx context.Context, wanted *changes.Summary) {
	key, answers := asked{personOf(j.caller), replicaMark + rand.Text()}, make(chan mcp.Action, 1)
	j.questions.Store(key, answers)
	defer j.questions.Delete(key)
	j.caller.Notify(mcp.Question(key.id, j.question(wanted)))

	select {
	case action := <-answers:
		j.confirmation.takeAnswer(action, wanted) // If a cancel has come too, the second run ends before it sends anything.
		return
	case <-time.After(j.ConfirmWithin):
		j.confirmation.refusal = errExpired
	case <-ctx.Done():
		j.confirmation.refusal = context.Cause(ctx)
	}
	j.caller.Notify(mcp.Withdrawal(key.id))
}

// Hear passes a client's response to the call that waits for it. It never waits, and drops any other response,
// with an error if that was meant for another replica.
func (e *Engine) Hear(caller *Caller, response *mcp.Request) error {
	answers, waiting := e.questions.LoadAndDelete(asked{personOf(caller), response.RespondsTo})
	if waiting {
		answers.(chan mcp.Action) <- response.Action
	}
	return e.checkReplica(caller, response.RespondsTo)
}
