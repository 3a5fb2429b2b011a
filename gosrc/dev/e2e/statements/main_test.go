// Package statements tests the tools that run SQL, stored tools, and the values that they return.
package statements

import (
	"testing"

	"mcp_endpoint/gosrc/dev/harness"
)

type args = harness.Args

func TestMain(m *testing.M) { harness.Main(m) }
