package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func serveWithEnvironment(t *testing.T, variables map[string]string, typed ...string) (serve *cobra.Command, warnings string, err error) {
	for name, value := range variables {
		t.Setenv(variablePrefix+name, value)
	}
	var output strings.Builder
	root, serve := new(cobra.Command), serveCommand()
	root.AddCommand(serve, applyCommand())
	root.SetErr(&output)
	require.NoError(t, serve.ParseFlags(typed))
	err = readEnvironment(serve, nil)
	return serve, output.String(), err
}

func TestFlagsComeFromTheEnvironmentUnlessTyped(t *testing.T) {
	serve, warnings, err := serveWithEnvironment(t, map[string]string{
		"DSN": "host=db\n", "MAX_ROWS": "5", "TOOLS": "query", "TOOLSETS": "query,schema", "CALL_TIMEOUT": "",
		"PRUNE": "true", "PORT": "tcp://10.0.0.1:80", "SERVICE_HOST": "10.0.0.1", "MAX_ROW_CHANGED": "1",
	}, "--tools=schema")
	require.NoError(t, err)
	for name, want := range map[string]string{"dsn": "host=db", "max-rows": "5", "tools": "schema", "toolsets": "query schema", "call-timeout": "30s"} {
		assert.Equal(t, want, serve.Flag(name).Value.String(), name)
	}
	assert.True(t, serve.Flags().Changed("max-rows"))
	assert.Equal(t, "warning: MCP_ENDPOINT_MAX_ROW_CHANGED has no effect, since there is no flag --max-row-changed\n", warnings)
}

func TestABadVariableIsNamed(t *testing.T) {
	_, _, err := serveWithEnvironment(t, map[string]string{"MAX_ROWS_CHANGED": "1,000"})
	assert.ErrorContains(t, err, `MCP_ENDPOINT_MAX_ROWS_CHANGED: invalid argument "1,000"`)
}
