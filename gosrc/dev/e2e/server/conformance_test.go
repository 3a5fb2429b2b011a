//go:build node

package server

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

const conformanceSuite = "node_modules/.bin/conformance"

// notApplicable gives the reason for each scenario, or check within one, that this server cannot be held to.
// Whatever matches none of them must pass.
var notApplicable = map[string]string{
	`^(resources-|sep-2164-|sep-2549-resources-)`:                                   "the server has no resources capability",
	`^(prompts-|sep-2549-prompts-|completion-complete$)`:                            "the server has no prompts or completions capability",
	`^(logging-set-level|tools-call-with-logging)$`:                                 "the server has no logging capability",
	`^(tasks-|sep-2640-skills-)`:                                                    "the server implements no extension",
	`^tools-call-(image|audio|embedded-resource|mixed-.*)$`:                         "results are text only",
	`^(tools-call-(sampling|elicitation)|elicitation-.*|input-required-result-.*)$`: "no tool asks the client for input",
	`^sep-2575-(server-rejects-undeclared-capability|missing-capability-http-400)$`: "no tool needs a client capability",
	`^tools-call-with-progress$`:                                                    "it needs a named tool that reports progress; only materialize does, and has its own test",
	`^json-schema-2020-12$`:                                                         "it needs a schema with $schema and $ref, which model providers refuse",
	`^http-custom-header-server-validation$`:                                        "no tool has an x-mcp-header parameter",
	`^server-sse-polling$`:                                                          "a stream cannot be resumed: closing it cancels the call",
}

func applies(name string) bool {
	for pattern := range notApplicable {
		if regexp.MustCompile(pattern).MatchString(name) {
			return false
		}
	}
	return true
}

func TestConformance(t *testing.T) {
	db := harness.Start(t)
	db.Admin(`SELECT aidb.create_sql_tool('test_simple_text', 'Succeeds', 'SELECT 1'),
		aidb.create_sql_tool('test_error_handling', 'Fails', 'SELECT 1/0')`)
	target, err := url.Parse(db.Base())
	require.NoError(t, err)
	// The suite cannot send credentials. The proxy adds them and leaves the Host header as it came.
	proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: harness.Authorizing{Token: db.Agent("reader").Token()}, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
	}})
	defer proxy.Close()

	listing, err := harness.Node(t, conformanceSuite, "list", "--server").Output()
	require.NoError(t, err)
	scenarios := regexp.MustCompile(`(?m)^  - (\S+) \[(.*)\]`).FindAllStringSubmatch(string(listing), -1)
	listed := len(scenarios)
	scenarios = slices.DeleteFunc(scenarios, func(scenario []string) bool { return !applies(scenario[1]) })
	require.NotEmpty(t, scenarios)

	runs, checks := 0, 0
	for _, scenario := range scenarios {
		for _, version := range regexp.MustCompile(`[\d-]+`).FindAllString(scenario[2], -1) {
			t.Run(scenario[1]+"/"+version, func(t *testing.T) {
				runs, checks = runs+1, checks+runScenario(t, proxy.URL+"/mcp", scenario[1], version)
			})
		}
	}
	t.Logf("%d of %d scenarios apply: %d runs by revision, %d checks passed", len(scenarios), listed, runs, checks)
}

func runScenario(t *testing.T, url, scenario, version string) (passed int) {
	results := t.TempDir()
	// It exits with 1 for a check that does not apply, too, so its report decides.
	output, _ := harness.Node(t, conformanceSuite, "server", "--url", url, "--scenario", scenario, "--spec-version", version, "-o", results).CombinedOutput()
	reports, _ := filepath.Glob(results + "/*/checks.json")
	require.Len(t, reports, 1, "%s", output)
	report, err := os.ReadFile(reports[0])
	require.NoError(t, err)

	for _, check := range harness.Decode[[]struct{ ID, Status, ErrorMessage string }](t, string(report)) {
		switch {
		case check.Status == "SUCCESS":
			passed++
		case applies(check.ID):
			assert.Contains(t, []string{"INFO", "SKIPPED"}, check.Status, "%s: %s", check.ID, check.ErrorMessage)
		}
	}
	assert.Positive(t, passed)
	return passed
}
