package mcp

import (
	"bytes"
	"fmt"

	"mcp_endpoint/gosrc/rawjson"
)

// A server asks the client's user through elicitation (client/elicitation). The handshake revisions send the question
// as a request. The stateless one returns it as the result, and the client repeats the call (basic/patterns/mrtr).

const (
	elicit        = "elicitation/create"
	questionStart = `{"jsonrpc":"2.0","method":"` + elicit + `","id":"`
	// questionKey names our one question among a result's inputRequests, and the one field of its form.
	questionKey = "confirm"
)

// Action is the user's answer to a question. It is empty if there is none.
type Action string

// The actions. Dismiss also stands for an answer that is an error or makes no sense.
const (
	Accept  Action = "accept"
	Decline Action = "decline"
	Dismiss Action = "cancel"
)

// CanElicit reports whether the request declares that its client can show a form.
// A stateless request declares that for itself alone, and initialize for its whole session.
func (r *Request) CanElicit() bool {
	modes := member(r.capabilities, "elicitation")
	if r.Method == Initialize && r.agreedVersion() <= batchRevision || !modes.IsObject() {
		return false
	}
	return member(modes, "form") != nil || member(modes, "url") == nil
}

// yesOrNo is a form with one required field and no default. Some clients accept a form without fields unasked.
// It names no mode, as 2025-06-18 has none and later revisions take that to mean a form.
func yesOrNo(message string) map[string]any {
	return map[string]any{"message": message, "requestedSchema": map[string]any{
		"type": "object", "required": []string{questionKey},
		"properties": map[string]any{questionKey: map[string]string{"type": "boolean", "title": "Commit this change"}},
	}}
}

// Question is the request that asks the user for a yes or a no. Its id must need no escaping.
func Question(id, message string) []byte {
	return fmt.Appendf(nil, `%s%s","params":%s}`, questionStart, id, marshal(yesOrNo(message)))
}

// QuestionID reads the id of a message that Question has made. It looks only at the start of any other.
func QuestionID(message []byte) (id string, isQuestion bool) {
	rest, isQuestion := bytes.CutPrefix(message, []byte(questionStart))
	if !isQuestion {
		return "", false
	}
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(text), true
}

// Withdrawal tells the client to stop showing a Question.
func Withdrawal(id string) []byte {
	return marshal(map[string]any{"jsonrpc": "2.0", "method": Cancelled, "params": map[string]string{"requestId": id}})
}

// InputRequired answers a stateless call with a question. The repeated call brings the State and an Action.
func (r *Request) InputRequired(message, state string) *Reply {
	reply := r.reply(map[string]any{
		"inputRequests": map[string]any{questionKey: map[string]any{"method": elicit, "params": yesOrNo(message)}},
		"requestState":  state,
	})
	reply.result["resultType"] = "input_required"
	return reply
}

// actionOf counts an accepted form as a yes only if its field is true.
func actionOf(result rawjson.Value) Action {
	var action Action
	if given := member(result, "action"); given.IsString() {
		action = Action(given.String())
	}
	switch field := string(member(member(result, "content"), questionKey)); {
	case action == Accept && field == "true":
		return Accept
	case action == Decline, action == Accept && field == "false":
		return Decline
	}
	return Dismiss
}

func member(object rawjson.Value, wanted string) (found rawjson.Value) {
	for name, value := range object.Members() {
		if name == wanted {
			found = value
		}
	}
	return found
}
