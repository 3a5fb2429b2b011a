// Package program tests mcp-endpoint's commands, and serving a Postgres that has no library.
package program

import (
	"testing"

	"mcp_endpoint/gosrc/dev/harness"
)

type args = harness.Args

func TestMain(m *testing.M) { harness.Main(m) }
