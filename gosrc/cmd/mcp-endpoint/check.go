package main

import (
	"cmp"
	"context"
	"crypto/tls"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcp_endpoint/gosrc/auth"
	"mcp_endpoint/gosrc/fault"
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
		Long:  "Take each step that a client takes, as the role in PGUSER with the password in PGPASSWORD\nor with an OAuth access token, and name the fix for the first one that fails.",
		Args:  cobra.ExactArgs(1),
	}
	caFile := addCACertFlag(command)
	token := command.Flags().String("token", "", "an OAuth access `token` to check in place of a password; - reads it from standard input")
	command.RunE = func(_ *cobra.Command, args []string) error {
		remote, err := newRemote(args[0], *caFile)
		if err != nil {
			return err
		}
		if remote.Token, err = readToken(*token, os.Stdin); err != nil {
			return err
		}
		if remote.Token == "" && command.Flags().Changed("token") {
			return errors.New("the token is empty")
		}
		c := &checkup{remote: remote, url: args[0], secure: strings.HasPrefix(strings.ToLower(args[0]), "https:")}
		for _, step := range []struct {
			name string
			take step
		}{
			{"reachable", c.reach}, {"TLS", c.verifyTLS},
			{"metadata", c.ifOAuth(c.readMetadata)}, {"provider", c.ifOAuth(c.askProvider)}, {"port", c.ifOAuth(c.checkPorts)}, {"token", c.ifOAuth(c.presentToken)},
			{"MCP", c.greet}, {"login", c.logIn}, {"TCP", c.findRejectLine}, {"grants", c.checkGrants}, {"tools", c.countTools},
		} {
			ctx, cancel := context.WithTimeout(command.Context(), stepTimeout)
			finding, fix := step.take(ctx)
			cancel()
			if fix != "" {
				fmt.Printf("FAIL  %-9s  %s\n\nFix: %s\n", step.name, finding, fix)
				return fmt.Errorf("the %s step failed", step.name)
			}
			if finding != "" {
				fmt.Printf("ok    %-9s  %s\n", step.name, finding)
			}
		}
		return nil
	}
	return command
}

// A step that fails returns a fix, and one that does not apply returns nothing.
type step func(context.Context) (finding, fix string)

// checkup holds what earlier steps found.
type checkup struct {
	remote *transport.Remote
	url    string
	secure bool
	// greeting is the outcome of initialize, which the steps before the login each read a part of.
	greeting error
	server   struct {
		ServerInfo struct{ Name, Version string }
	}
	metadata auth.Metadata
	// tools are those listed, unless there is a listingError.
	tools        []struct{ Name string }
	listingError error
	// rights is nil if the role has no tool that runs SQL.
	rights *struct {
		Role, Database, Version string
		Member, Extension       bool
		Tables                  int
	}
}

func (c *checkup) reach(ctx context.Context) (finding, fix string) {
	c.greeting = c.ask(ctx, mcp.Initialize, map[string]any{
		"protocolVersion": mcp.LatestHandshakeRevision, "capabilities": struct{}{},
		"clientInfo": map[string]string{"name": "mcp-endpoint", "version": version.Number},
	}, &c.server)
	if _, fix := c.verifyTLS(ctx); c.greeting == nil || fix != "" || refusalOf(c.greeting).Status != 0 {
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
	case !c.secure && refusalOf(c.greeting).Status == http.StatusBadRequest:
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
	case refusalOf(c.greeting).Status == http.StatusForbidden:
		return c.greeting.Error(), "Add this host's origin to edb.endpoints_mcp_allowed_origins and reload."
	}
	return c.greeting.Error(), "End the URL with /mcp, or with /mcp/<name> for a database in edb.endpoints_mcp_database."
}

func (c *checkup) logIn(ctx context.Context) (finding, fix string) {
	if os.Getenv("PGUSER") == "" && c.remote.Token == "" {
		return "there are no credentials", "Set PGUSER and PGPASSWORD to the agent's role and its password."
	}
	c.listingError = c.ask(ctx, mcp.ListTools, struct{}{}, &struct{ Tools any }{&c.tools})
	// If Postgres only refuses the listing, the later steps can tell why.
	if failure, failed := errors.AsType[rpcError](c.listingError); failed && (!failure.LoggedIn || failure.Code == "") {
		return failure.Message, cmp.Or(failure.Hint, c.loginFix(failure.Code))
	}
	if c.listingError == nil && !c.offers("execute_sql") && !c.offers("query") {
		return "accepted, but the role has no tool that runs SQL, so no more can be seen of it", ""
	}
	err := c.selectRow(ctx, checkSQL, &c.rights)
	if err != nil {
		return firstLine(err.Error()), "Look in the Postgres log for lines from mcp_endpoint."
	}
	return fmt.Sprintf("role %s, database %s", c.rights.Role, c.rights.Database), ""
}

func (c *checkup) offers(name string) bool {
	return slices.Contains(c.tools, struct{ Name string }{name})
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func (c *checkup) loginFix(sqlstate string) string {
	role := sqltext.QuoteIdent(os.Getenv("PGUSER"))
	if c.remote.Token != "" {
		role = "..."
	}
	return cmp.Or(map[string]string{
		"28P01": "Correct PGUSER or PGPASSWORD, or run ALTER ROLE " + role + " PASSWORD '...' VALID UNTIL 'infinity'.",
		"28000": "Run ALTER ROLE " + role + " LOGIN.",
		"3D000": "Create that database, or correct edb.endpoints_mcp_database and reload.",
		"42501": "Run GRANT CONNECT ON DATABASE ... TO " + role + ".",
	}[sqlstate], "Wait a minute and try again. If it lasts, look in the Postgres log.")
}

func (c *checkup) checkGrants(context.Context) (finding, fix string) {
	switch rights := c.rights; {
	case rights == nil:
		return "", ""
	case rights.Version == "":
		return "the database lacks the extension, so it offers only the tools that need none (CREATE EXTENSION mcp_endpoint adds the rest)", ""
	case rights.Version != c.server.ServerInfo.Version:
		return fmt.Sprintf("schema aidb is at version %s, and the endpoint at %s", rights.Version, c.server.ServerInfo.Version),
			"Run ALTER EXTENSION mcp_endpoint UPDATE, or mcp-endpoint install where that made the schema."
	case !rights.Member:
		return "the role may not list tools", "Run GRANT aidb_users TO " + sqltext.QuoteIdent(rights.Role) + "."
	case rights.Tables == 0:
		return "a member of aidb_users, but with no table yet (it needs USAGE on a schema and SELECT on its tables)", ""
	}
	return fmt.Sprintf("a member of aidb_users, with privileges on %d tables", c.rights.Tables), ""
}

func (c *checkup) countTools(context.Context) (finding, fix string) {
	if c.listingError != nil {
		return c.listingError.Error(), "Run SELECT * FROM aidb.get_mcp_tools() as this role, and repair what it reports."
	}
	return fmt.Sprintf("%d are listed", len(c.tools)), ""
}

// rpcError is the endpoint's answer to a request that failed.
type rpcError struct{ fault.Data }

func (e rpcError) Error() string { return e.Message }

// selectRow reads the one row of a query, with whichever tool the role's policy has.
func (c *checkup) selectRow(ctx context.Context, sql string, row any) error {
	sql = "SELECT pg_catalog.to_json(found) AS found FROM (" + sql + ") found"
	if !c.offers("query") {
		err := c.runSQL(ctx, "execute_sql", sql, &[1]struct{ Found any }{{row}})
		if err == nil || c.listingError == nil { // Without a listing, query may still be there.
			return err
		}
	}
	return c.runSQL(ctx, "query", sql, &struct{ Rows [1][1]any }{[1][1]any{{row}}})
}

func (c *checkup) runSQL(ctx context.Context, tool, sql string, reply any) error {
	var result struct {
		Content [1]struct{ Text string }
		IsError bool
	}
	if err := c.ask(ctx, mcp.CallTool, map[string]any{"name": tool, "arguments": map[string]string{"sql": sql}}, &result); err != nil {
		return err
	}
	if result.IsError {
		return errors.New(result.Content[0].Text)
	}
	return json.Unmarshal([]byte(result.Content[0].Text), reply)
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
	var failure rpcError
	response := struct {
		Result any
		Error  mcp.Error
	}{result, mcp.Error{Data: &failure.Data}}
	if err := json.Unmarshal(answer, &response); err != nil || response.Error.Message == "" {
		return err
	}
	failure.Message = cmp.Or(failure.Message, response.Error.Message)
	return failure
}

// refusalOf is zero unless the endpoint answered with an HTTP status.
func refusalOf(err error) transport.StatusError {
	refusal, _ := errors.AsType[*transport.StatusError](err)
	return *cmp.Or(refusal, new(transport.StatusError))
}
