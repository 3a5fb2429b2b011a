// Command mcp-endpoint serves MCP beside a database or on stdio, installs schema aidb, moves definitions in and out, and checks an endpoint.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"mcp_endpoint/gosrc/endpoint"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/transport"
	"mcp_endpoint/gosrc/version"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// Dying of a closed stdout would leave statements running.
	signal.Ignore(syscall.SIGPIPE)

	root := &cobra.Command{
		Use:   "mcp-endpoint",
		Short: "The command-line companion of the mcp_endpoint extension for PostgreSQL",
		Long: "The command-line companion of the mcp_endpoint extension for PostgreSQL.\n\n" +
			"Each flag can also come from a variable, as --max-rows does from MCP_ENDPOINT_MAX_ROWS.\n" +
			"It exits with 0 on success, 1 on failure and 2 on wrong usage.",
		Version: version.Number, SilenceErrors: true, SilenceUsage: true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
		PersistentPreRunE: readEnvironment,
	}
	status := exitUsage
	for _, command := range []*cobra.Command{serveCommand(), stdioCommand(), installCommand(), applyCommand(), exportCommand(), fromDbtCommand(), checkCommand()} {
		work := command.RunE
		command.RunE = func(command *cobra.Command, args []string) error {
			status = exitFailure
			return work(command, args)
		}
		command.Args = cobra.MatchAll(noStrayDSN, command.Args)
		root.AddCommand(command)
	}

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	failure := fault.Of(err)
	fmt.Fprintln(os.Stderr, "mcp-endpoint:", failure.Render(endpoint.Spell))
	if status == exitUsage {
		fmt.Fprintf(os.Stderr, "Try '%s --help'.\n", command.CommandPath())
	}
	return status
}

// noStrayDSN comes before any error that would repeat an argument, and with it a password.
func noStrayDSN(_ *cobra.Command, args []string) error {
	if slices.ContainsFunc(args, regexp.MustCompile(`^postgres(ql)?://|password\s*=`).MatchString) {
		return errors.New("a connection string goes after --dsn, all of it in one pair of quotes")
	}
	return nil
}

func addCACertFlag(command *cobra.Command) *string {
	return command.Flags().String("cacert", "", "PEM `file` of the authority that signed the endpoint's certificate")
}

func addDSNFlag(command *cobra.Command) *string {
	return command.Flags().String("dsn", "", "Postgres connection `string` or URL; the PG* variables fill in the rest")
}

// newRemote takes the credentials from the environment, where other users cannot see them as they can a flag.
func newRemote(url, caFile string) (*transport.Remote, error) {
	return transport.NewRemote(url, caFile, os.Getenv("PGUSER"), os.Getenv("PGPASSWORD"))
}
