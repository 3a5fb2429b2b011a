// Package semantic tests models, metrics and rollups.
package semantic

import (
	"testing"

	"mcp_endpoint/gosrc/dev/harness"
)

type args = harness.Args

func TestMain(m *testing.M) { harness.Main(m) }
