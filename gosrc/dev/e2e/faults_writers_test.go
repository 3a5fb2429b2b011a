package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/stretchr/testify/assert"
)

// writerKind is one way to add rows to the table writes while TestFaults injects its faults.
type writerKind struct {
	name string
	// rows is how many rows with its id one write commits. A kind with 0 must never succeed.
	rows int
	// write runs in many goroutines. Its error means that there was no answer.
	write func(ctx context.Context, id int64) (result, error)
}

// writerKinds makes the roles and tools of each kind. Every role is a member of faulty, by which the faults find its calls.
func writerKinds(db *company) []writerKind {
	db.admin(`CREATE ROLE faulty ROLE staff; GRANT ALL ON writes TO faulty;
		SELECT aidb.create_sql_tool('tally', 'd', 'SELECT id, count(*)::int FROM writes WHERE id = ${id} GROUP BY id',
			aidb.tool_params(aidb.tool_param('id', 'int4', 'd')));
		SELECT aidb.create_sql_tool('add', 'd', 'INSERT INTO writes VALUES (${id})', aidb.tool_params(aidb.tool_param('id', 'int4', 'd')), false)`)
	member := func(role string, policy ...string) *agent {
		made := db.agentWith(role, policy...)
		db.admin("GRANT faulty TO " + role)
		return made
	}
	plain, guarded := member("writer"), member("guarded", "max_rows_changed", "2", "allow_ddl", "off", "confirm_changes", "on")
	person, reader := db.person("ann", nil), member("reader")

	return []writerKind{
		{"catalog tool", 1, func(ctx context.Context, id int64) (result, error) { return plain.try(ctx, "add", args{"id": id}) }},
		{"statement", 1, func(ctx context.Context, id int64) (result, error) {
			return plain.try(ctx, "execute_sql", insertCopies(id, 1))
		}},
		{"transaction", 3, func(ctx context.Context, id int64) (result, error) {
			return plain.try(ctx, "execute_transaction", args{"statements": []args{insertCopies(id, 1), insertCopies(id, 2)}})
		}},
		{"by a token", 1, func(ctx context.Context, id int64) (result, error) {
			return person.try(ctx, "execute_sql", insertCopies(id, 1))
		}},
		{"between reads, whose plan is kept with reuse", 2, func(ctx context.Context, id int64) (result, error) {
			reader.expectTally(ctx, id, "[]")
			answer, err := plain.try(ctx, "execute_sql", insertCopies(id, 2))
			if err == nil && !answer.isError {
				reader.expectTally(ctx, id, fmt.Sprintf(`[{"id":%d,"count":2}]`, id))
			}
			return answer, err
		}},
		{"within a limit", 2, func(ctx context.Context, id int64) (result, error) {
			return guarded.try(ctx, "execute_sql", insertCopies(id, 2))
		}},
		{"over a limit", 0, func(ctx context.Context, id int64) (result, error) {
			return guarded.try(ctx, "execute_sql", insertCopies(id, 3))
		}},
		{"confirmed by a repeated call", 3, func(ctx context.Context, id int64) (result, error) {
			return guarded.confirmStateless(ctx, insertCopies(id, 3))
		}},
		{"confirmed on the stream", 3, func(ctx context.Context, id int64) (result, error) {
			return guarded.confirmOnStream(ctx, insertCopies(id, 3))
		}},
	}
}

func insertCopies(id int64, copies int) args {
	return args{"sql": fmt.Sprintf("INSERT INTO writes SELECT %d FROM pg_sleep(0.002), generate_series(1, %d) RETURNING id", id, copies)}
}

// expectTally lets a fault fail the read, but never falsify it.
func (a *agent) expectTally(ctx context.Context, id int64, want string) {
	if answer, err := a.try(ctx, "tally", args{"id": id}); err == nil && !answer.isError {
		assert.Equal(a.t, want, answer.text)
	}
}

// confirmStateless says yes to the call's question and, once that has worked, says it again.
func (a *agent) confirmStateless(ctx context.Context, arguments args) (result, error) {
	call := func(more args) (answer statelessAnswer, err error) {
		response, err := a.tryStateless(ctx, "execute_sql", arguments, more)
		if err == nil {
			err = json.Unmarshal([]byte(response.message()), &answer)
		}
		return answer, err
	}
	answer, err := call(nil)
	if state := answer.Result.RequestState; state != "" {
		if answer, err = call(answering(state, "accept")); err == nil && answer.succeeded() {
			_, _ = call(answering(state, "accept")) // The table shows whether this did anything.
		}
	}
	return result{text: answer.text(), isError: !answer.succeeded()}, err
}

func (s statelessAnswer) succeeded() bool { return len(s.Result.Content) > 0 && !s.Result.IsError }

func (a *agent) confirmOnStream(ctx context.Context, arguments args) (result, error) {
	session, err := a.askingSession(ctx, `{"elicitation":{}}`)
	if err != nil {
		return result{}, err
	}
	question, stream, err := session.tryOpen(ctx, "execute_sql", arguments)
	if question.Closer != nil {
		defer question.Close()
	}
	if err == nil && question.id != "" {
		if _, err = session.send(ctx, question.yes()); err == nil {
			stream = question.rest()
		}
	}
	if err != nil {
		return result{}, err
	}
	return reply{status: http.StatusOK, body: stream}.result()
}
