package main

import (
	_ "embed"
	"fmt"

	"mcp_endpoint/gosrc/dev/sandbox"
)

var (
	//go:embed shop.sql
	shopSQL string
	//go:embed tools.sql
	toolsSQL string
	//go:embed models.sql
	modelsSQL string
)

func createShop(cluster *sandbox.Cluster) error {
	for _, script := range []string{shopSQL, "CREATE EXTENSION mcp_endpoint", toolsSQL, modelsSQL} {
		if _, err := cluster.Exec("postgres", script); err != nil {
			return fmt.Errorf("creating the shop: %w", err)
		}
	}
	return nil
}
