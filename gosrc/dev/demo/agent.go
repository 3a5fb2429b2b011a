package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// agent is a Postgres role that calls tools.
type agent struct {
	role, password string
}

// newAgent draws a password, since every user of the machine can reach the port.
func newAgent(role string) agent {
	return agent{role, strings.ToLower(rand.Text()[:16])}
}

func (a agent) authorization() string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(a.role+":"+a.password))
}

func callMessage(tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments)
}

// call returns the text of the tool's result, and whether that is an error.
func (a agent) call(ctx context.Context, url, tool, arguments string) (text string, isError bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(callMessage(tool, arguments)))
	if err != nil {
		return "", false, err
	}
	request.Header.Set("Authorization", a.authorization())
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", false, err
	}
	defer response.Body.Close()

	var reply struct {
		Error  json.RawMessage
		Result struct {
			IsError bool
			Content []struct{ Text string }
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return "", false, fmt.Errorf("calling %s: %s: %w", tool, response.Status, err)
	}
	if len(reply.Result.Content) == 0 {
		return "", false, fmt.Errorf("calling %s: %s: %s", tool, response.Status, reply.Error)
	}
	return reply.Result.Content[0].Text, reply.Result.IsError, nil
}
