package main

import (
	"context"
	"crypto/tls"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/transport"
	"mcp_endpoint/gosrc/version"
)

const stepTimeout = 15 * time.Second

//go:embed check.sql
var checkSQL string

func checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check URL",
		Short: "Find out why a client cannot use an endpoint",
		Long:  "Take each step that a client takes, as the role in PGUSER with the password in PGPASSWORD,\nand name the fix for the first one that fails.",
		Args:  cobra.ExactArgs(1),
	}
	caFile := addCACertFlag(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		remote, err := newRemote(args[0], *caFile)
		if err != nil {
			return err
		}
		c := &checkup{remote: remote, secure: strings.HasPrefix(strings.ToLower(args[0]), "https:")}
		for _, step := range []struct {
			name string
			take func(context.Context) (finding, fix string)
		}{{"reachable", c.reach}, {"TLS", c.verifyTLS}, {"MCP", c.greet}, {"login", c.logIn}, {"grants", c.weighGrants}, {"tools", c.listTools}} {
			ctx, cancel := context.WithTimeout(command.Context(), stepTimeout)
			finding, fix := step.take(ctx)
			cancel()
			if fix != "" {
				fmt.Printf("FAIL  %-9s  %s\n\nFix: %s\n", step.name, finding, fix)
				return fmt.Errorf("the %s step failed", step.name)
			}
			fmt.Printf("ok    %-9s  %s\n", step.name, finding)
		}
		return nil
	}
	return command
}

// checkup holds what earlier steps found. A step that fails returns a fix.
type checkup struct {
	remote *transport.Remote
	secure bool
	// greeting is the outcome of initialize, which the first three steps each read a part of.
	greeting error
	server   struct {
		ServerInfo struct{ Name, Version string }
	}
	rights [1]struct {
		Role, Database    string
		Installed, Member bool
		Tables            int
	}
}

func (c *checkup) reach(ctx context.Context) (finding, fix string) {
	c.greeting = c.ask(ctx, mcp.Initialize, map[string]any{
		"protocolVersion": mcp.LatestHandshakeRevision, "capabilities": struct{}{},
		"clientInfo": map[string]string{"name": "mcp-endpoint", "version": version.Number},
	}, &c.server)
	if _, fix := c.verifyTLS(ctx); c.greeting == nil || fix != "" || statusOf(c.greeting) != 0 {
		return "something listens there", ""
	}
	return c.greeting.Error(), "Check the host and port. On the server, put mcp_endpoint in shared_preload_libraries and restart; " +
		"SELECT * FROM aidb.endpoint_status then gives the URL, or the reason why it is idle."
}

func (c *checkup) verifyTLS(context.Context) (finding, fix string) {
	switch _, untrusted := errors.AsType[*tls.CertificateVerificationError](c.greeting); {
	case untrusted:
		return c.greeting.Error(), "Pass the certificate's authority with --cacert, and use a host name that the certificate lists."
	case errors.Is(c.greeting, http.ErrSchemeMismatch):
		return "the server speaks plain HTTP", "Use http://, or set edb.endpoints_mcp_tls_cert and edb.endpoints_mcp_tls_key and reload."
	case !c.secure && statusOf(c.greeting) == http.StatusBadRequest:
		return "the server refused plain HTTP", "Use https://."
	case c.secure:
		return "the certificate is trusted", ""
	}
	return "not used, which is fine on loopback", ""
}

func (c *checkup) greet(context.Context) (finding, fix string) {
	switch {
	case c.greeting == nil:
		return c.server.ServerInfo.Name + " " + c.server.ServerInfo.Version, ""
	case statusOf(c.greeting) == http.StatusForbidden:
		return c.greeting.Error(), "Add this host's origin to edb.endpoints_mcp_allowed_origins and reload."
	}
	return c.greeting.Error(), "End the URL with /mcp, or with /mcp/<name> for a database in edb.endpoints_mcp_database."
}

func (c *checkup) logIn(ctx context.Context) (finding, fix string) {
	if os.Getenv("PGUSER") == "" {
		return "there are no credentials", "Set PGUSER and PGPASSWORD to the agent's role and its password."
	}
	var result struct {
		Content [1]struct{ Text string }
		IsError bool
	}
	err := c.ask(ctx, mcp.CallTool, map[string]any{"name": "execute_sql", "arguments": map[string]string{"sql": checkSQL}}, &result)
	if err == nil && !result.IsError {
		if err = json.Unmarshal([]byte(result.Content[0].Text), &c.rights); err == nil {
			return fmt.Sprintf("role %s, database %s", c.rights[0].Role, c.rights[0].Database), ""
		}
	}
	if err != nil {
		return err.Error(), "Look in the Postgres log for lines from mcp_endpoint."
	}
	failure := result.Content[0].Text
	finding, _, _ = strings.Cut(failure, "\n")
	return finding, loginFix(failure)
}

func loginFix(failure string) string {
	role := sqltext.QuoteIdent(os.Getenv("PGUSER"))
	if _, hint, found := strings.Cut(failure, "\nHINT: "); found {
		hint, _, _ = strings.Cut(hint, "\n")
		return hint + " That line matches only after GRANT aidb_users TO " + role + "."
	}
	for symptom, fix := range map[string]string{
		"SQLSTATE: 28P01": "Correct PGUSER or PGPASSWORD, or run ALTER ROLE " + role + " PASSWORD '...' VALID UNTIL 'infinity'.",
		"SQLSTATE: 28000": "Run ALTER ROLE " + role + " LOGIN.",
		"SQLSTATE: 3D000": "Create that database, or correct edb.endpoints_mcp_database and reload.",
		"SQLSTATE: 42501": "Run GRANT CONNECT ON DATABASE ... TO " + role + ".",
		"from loopback":   "Use a role that is not a superuser.",
	} {
		if strings.Contains(failure, symptom) {
			return fix
		}
	}
	return "Wait a minute and try again. If it lasts, look in the Postgres log."
}

func (c *checkup) weighGrants(context.Context) (finding, fix string) {
	rights := c.rights[0]
	switch {
	case !rights.Installed:
		return "the database lacks the extension, so it offers only the tools that need none (CREATE EXTENSION mcp_endpoint adds the rest)", ""
	case !rights.Member:
		return "the role may not list tools", "Run GRANT aidb_users TO " + sqltext.QuoteIdent(rights.Role) + "."
	case rights.Tables == 0:
		return "a member of aidb_users, but with no table yet (it needs USAGE on a schema and SELECT on its tables)", ""
	}
	return fmt.Sprintf("a member of aidb_users, with privileges on %d tables", rights.Tables), ""
}

func (c *checkup) listTools(ctx context.Context) (finding, fix string) {
	var listing struct{ Tools []struct{} }
	if err := c.ask(ctx, mcp.ListTools, struct{}{}, &listing); err != nil {
		return err.Error(), "Run SELECT * FROM aidb.get_mcp_tools() as this role, and repair what it reports."
	}
	return fmt.Sprintf("%d are listed", len(listing.Tools)), ""
}

func (c *checkup) ask(ctx context.Context, method string, params, result any) error {
	request, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	if err != nil {
		return err
	}
	var answer []byte
	if err := c.remote.Post(ctx, request, mcp.Headers{}, func(message []byte) { answer = message }); err != nil {
		return err
	}
	response := struct {
		Result any
		Error  *mcp.Error
	}{Result: result}
	if err := json.Unmarshal(answer, &response); err != nil || response.Error == nil {
		return err
	}
	return errors.New(response.Error.Message)
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*transport.StatusError](err); ok {
		return refusal.Status
	}
	return 0
}
