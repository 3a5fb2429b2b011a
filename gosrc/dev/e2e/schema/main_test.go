// Package schema tests the tools that describe and diagnose a database.
package schema

import (
	"testing"

	"mcp_endpoint/gosrc/dev/harness"
)

type args = harness.Args

func TestMain(m *testing.M) { harness.Main(m) }
