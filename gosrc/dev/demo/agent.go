package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"mcp_endpoint/gosrc/dev/sandbox"
)

// agent is a Postgres role that calls tools.
type agent struct {
	role, password, authorization string
}

// createAgent calls aidb.create_agent with these arguments.
func createAgent(cluster *sandbox.Cluster, arguments string) (agent, error) {
	rows, err := cluster.Exec("postgres", "SELECT * FROM aidb.create_agent("+arguments+")")
	if err != nil {
		return agent{}, fmt.Errorf("creating an agent: %w", err)
	}
	return agent{role: rows[0][0], password: rows[0][1], authorization: rows[0][2]}, nil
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
	request.Header.Set("Authorization", a.authorization)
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
