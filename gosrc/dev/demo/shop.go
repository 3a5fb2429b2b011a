package main

import (
	_ "embed"
	"fmt"

	"mcp_endpoint/gosrc/dev/sandbox"
)

var (
	//go:embed shop.sql
	shopSQL string
	//go:embed agents.sql
	agentsSQL string
	//go:embed tools.sql
	toolsSQL string
	//go:embed models.sql
	modelsSQL string
)

func createShop(cluster *sandbox.Cluster, agents ...agent) error {
	scripts := []string{shopSQL, agentsSQL, toolsSQL, modelsSQL}
	for _, a := range agents {
		scripts = append(scripts, fmt.Sprintf("ALTER ROLE %s PASSWORD '%s'", a.role, a.password))
	}
	for _, script := range scripts {
		if _, err := cluster.Exec("postgres", script); err != nil {
			return fmt.Errorf("creating the shop: %w", err)
		}
	}
	return nil
}
