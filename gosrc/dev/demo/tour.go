package main

import (
	"context"
	"fmt"
	"strings"

	"mcp_endpoint/gosrc/dev/sandbox"
)

func showCalls(ctx context.Context, url string, reader, writer agent) error {
	const order = `{"customer_id":7,"product_id":1}`
	for _, step := range []struct {
		caller          agent
		tool, arguments string
		refused         bool
	}{
		{reader, "query", `{"sql":"SELECT count(*) AS orders FROM shop.orders"}`, false},
		{reader, "top_products", `{"count":2}`, false},
		{reader, "semantic_query", `{"measures":["orders.units","return_rate"],"dimensions":["products.category"]}`, false},
		{reader, "semantic_query", `{"measures":["orders.revenue","revenue_growth"],"dimensions":["metric_time.quarter"]}`, false},
		{writer, "add_order", order, false},
		{reader, "add_order", order, true},
		{writer, "execute_sql", `{"sql":"DELETE FROM shop.orders"}`, true},
	} {
		text, isError, err := step.caller.call(ctx, url, step.tool, step.arguments)
		if err != nil {
			return err
		}
		if isError != step.refused {
			return fmt.Errorf("unexpected result of %s for %s: %s", step.tool, step.caller.role, text)
		}
		fmt.Printf("\n%s calls %s %s\n  %s\n", step.caller.role, step.tool, step.arguments, strings.ReplaceAll(text, "\n", "\n  "))
	}
	return nil
}

const howToConnect = `
Serving MCP at %[1]s

  Role    Password                          May
  reader  %[2]s  read the shop
  writer  %[3]s  also write, up to 1,000 rows in a call

Claude Code:
  claude mcp add --transport http shop %[1]s --header "Authorization: %[4]s"

Cursor and other clients that read mcpServers:
  {"mcpServers": {"shop": {"type": "http", "url": "%[1]s", "headers": {"Authorization": "%[4]s"}}}}

curl:
  curl %[1]s -u reader:%[2]s -H 'Content-Type: application/json' -H 'Accept: application/json' \
    -d '%[5]s'

psql, as the superuser:
  psql -h %[6]s -p %[7]d -U postgres

Press Ctrl-C to stop and remove everything.
`

func showHowToConnect(cluster *sandbox.Cluster, reader, writer agent) {
	fmt.Printf(howToConnect, cluster.URL(), reader.password, writer.password, reader.authorization,
		callMessage("top_products", "{}"), cluster.SocketDir, cluster.Port)
}
