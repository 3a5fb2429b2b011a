// Package install tests installing, updating, restoring and exporting what users store.
package install

import (
	"testing"

	"mcp_endpoint/gosrc/dev/harness"
)

type args = harness.Args

func TestMain(m *testing.M) { harness.Main(m) }
