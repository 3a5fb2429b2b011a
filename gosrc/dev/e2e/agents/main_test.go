// Package agents tests agents' roles and policies, the guard on changes, and the audit log.
package agents

import (
	"testing"

	"mcp_endpoint/gosrc/dev/harness"
)

type args = harness.Args

func TestMain(m *testing.M) { harness.Main(m) }
