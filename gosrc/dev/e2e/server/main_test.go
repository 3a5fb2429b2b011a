// Package server tests the protocol, the listener, logins and the endpoint's processes.
package server

import (
	"testing"

	"mcp_endpoint/gosrc/dev/harness"
)

type args = harness.Args

func TestMain(m *testing.M) { harness.Main(m) }
