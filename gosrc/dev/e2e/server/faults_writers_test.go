package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

// writerKind is one way to add rows to the table writes while TestFaults injects its faults.
type writerKind struct {
	name string
	// rows is how many rows with its id one write commits. A kind with 0 must never succeed.
	rows int
	// write runs in many goroutines. Its error means that there was no answer.
	write func(ctx context.Context, id int64) (harness.Result, error)
}

// writerKinds makes the roles and tools of each kind. Every role is a member of faulty, by which the faults find its calls.
func writerKinds(db *harness.Company) []writerKind {
	db.Admin(`CREATE ROLE faulty ROLE staff; GRANT ALL ON writes TO faulty;
		SELECT aidb.create_sql_tool('tally', 'd', 'SELECT id, count(*)::int FROM writes WHERE id = ${id} GROUP BY id',
			aidb.tool_params(aidb.tool_param('id', 'int4', 'd')));
		SELECT aidb.create_sql_tool('add', 'd', 'INSERT INTO writes VALUES (${id})', aidb.tool_params(aidb.tool_param('id', 'int4', 'd')), false)`)
	member := func(role string, policy ...string) *harness.Agent {
		made := db.AgentWith(role, policy...)
		db.Admin("GRANT faulty TO " + role)
		return made
	}
	plain, guarded := member("writer"), member("guarded", "max_rows_changed", "2", "allow_ddl", "off", "confirm_changes", "on")
	person, reader := db.Person("ann", nil), member("reader")

	return []writerKind{
		{"catalog tool", 1, func(ctx context.Context, id int64) (harness.Result, error) {
			return plain.Try(ctx, "add", args{"id": id})
		}},
		{"statement", 1, func(ctx context.Context, id int64) (harness.Result, error) {
			return plain.Try(ctx, "execute_sql", insertCopies(id, 1))
		}},
		{"transaction", 3, func(ctx context.Context, id int64) (harness.Result, error) {
			return plain.Try(ctx, "execute_transaction", args{"statements": []args{insertCopies(id, 1), insertCopies(id, 2)}})
		}},
		{"by a token", 1, func(ctx context.Context, id int64) (harness.Result, error) {
			return person.Try(ctx, "execute_sql", insertCopies(id, 1))
		}},
		{"between reads, whose plan is kept with reuse", 2, func(ctx context.Context, id int64) (harness.Result, error) {
			expectTally(reader, ctx, id, "[]")
			answer, err := plain.Try(ctx, "execute_sql", insertCopies(id, 2))
			if err == nil && !answer.IsError {
				expectTally(reader, ctx, id, fmt.Sprintf(`[{"id":%d,"count":2}]`, id))
			}
			return answer, err
		}},
		{"within a limit", 2, func(ctx context.Context, id int64) (harness.Result, error) {
			return guarded.Try(ctx, "execute_sql", insertCopies(id, 2))
		}},
		{"over a limit", 0, func(ctx context.Context, id int64) (harness.Result, error) {
			return guarded.Try(ctx, "execute_sql", insertCopies(id, 3))
		}},
		{"confirmed by a repeated call", 3, func(ctx context.Context, id int64) (harness.Result, error) {
			return confirmStateless(guarded, ctx, insertCopies(id, 3))
		}},
		{"confirmed on the stream", 3, func(ctx context.Context, id int64) (harness.Result, error) {
			return confirmOnStream(guarded, ctx, insertCopies(id, 3))
		}},
	}
}

func insertCopies(id int64, copies int) args {
	return args{"sql": fmt.Sprintf("INSERT INTO writes SELECT %d FROM pg_sleep(0.002), generate_series(1, %d) RETURNING id", id, copies)}
}

// expectTally lets a fault fail the read, but never falsify it.
func expectTally(a *harness.Agent, ctx context.Context, id int64, want string) {
	if answer, err := a.Try(ctx, "tally", args{"id": id}); err == nil && !answer.IsError {
		assert.Equal(a.T, want, answer.Text)
	}
}

// confirmStateless says yes to the call's question and, once that has worked, says it again.
func confirmStateless(a *harness.Agent, ctx context.Context, arguments args) (harness.Result, error) {
	call := func(more args) (answer harness.StatelessAnswer, err error) {
		response, err := a.TryStateless(ctx, "execute_sql", arguments, more)
		if err == nil {
			err = json.Unmarshal([]byte(response.Message()), &answer)
		}
		return answer, err
	}
	answer, err := call(nil)
	if state := answer.Result.RequestState; state != "" {
		if answer, err = call(harness.Answering(state, "accept")); err == nil && succeeded(answer) {
			_, _ = call(harness.Answering(state, "accept")) // The table shows whether this did anything.
		}
	}
	return harness.Result{Text: answer.Text(), IsError: !succeeded(answer)}, err
}

func succeeded(s harness.StatelessAnswer) bool { return len(s.Result.Content) > 0 && !s.Result.IsError }

func confirmOnStream(a *harness.Agent, ctx context.Context, arguments args) (harness.Result, error) {
	session, err := a.AskingSession(ctx, `{"elicitation":{}}`)
	if err != nil {
		return harness.Result{}, err
	}
	question, stream, err := session.TryOpen(ctx, "execute_sql", arguments)
	if question.Closer != nil {
		defer question.Close()
	}
	if err == nil && question.ID != "" {
		if _, err = session.Send(ctx, question.Yes()); err == nil {
			stream = question.Rest()
		}
	}
	if err != nil {
		return harness.Result{}, err
	}
	return harness.Reply{Status: http.StatusOK, Body: stream}.Result()
}
