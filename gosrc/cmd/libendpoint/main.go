// Command libendpoint is built as the shared library that the supervisor's child loads. It is the only cgo in the product.
package main

import "C"

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"mcp_endpoint/gosrc/endpoint"
)

// McpEndpointMain serves until it is told to stop. Standard input and output are the socket to the supervisor.
//
//export McpEndpointMain
func McpEndpointMain() C.int {
	// The postmaster's PG* and proxy variables were not meant for logins or downloads made on behalf of others.
	os.Clearenv()
	debug.SetMemoryLimit(endpoint.SoftMemoryLimit)
	// A reload may signal every process of the cluster. Settings come from the supervisor.
	signal.Ignore(syscall.SIGPIPE, syscall.SIGHUP)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	endpoint.Run(ctx, os.Stdin, os.Stdout)
	return 0
}

func main() {}
