package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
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
func writerKinds(db *cluster) []writerKind {
	db.admin(`CREATE ROLE faulty; GRANT ALL ON writes TO faulty;
		SELECT aidb.create_sql_tool('add', 'd', 'INSERT INTO writes VALUES (${id})', aidb.tool_params(aidb.tool_param('id', 'int8', 'd')), false)`)
	member := func(role string, policy ...string) *agent {
		made := db.agentWith(role, policy...)
		db.admin("GRANT faulty TO " + role)
		return made
	}
	plain, guarded := member("writer"), member("guarded", "max_rows_changed", "2", "allow_ddl", "off", "confirm_changes", "on")

	return []writerKind{
		{"catalog tool", 1, func(ctx context.Context, id int64) (result, error) { return plain.try(ctx, "add", args{"id": id}) }},
		{"statement", 1, func(ctx context.Context, id int64) (result, error) {
			return plain.try(ctx, "execute_sql", insertCopies(id, 1))
		}},
		{"transaction", 3, func(ctx context.Context, id int64) (result, error) {
			return plain.try(ctx, "execute_transaction", args{"statements": []args{insertCopies(id, 1), insertCopies(id, 2)}})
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
