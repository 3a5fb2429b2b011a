package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"mcp_endpoint/gosrc/dev/sandbox"
)

// saveFiles asks for a chart and a workbook, and keeps them beside the cluster, as their links will expire.
func saveFiles(ctx context.Context, cluster *sandbox.Cluster, reader agent) error {
	for _, step := range []struct{ name, tool, arguments string }{
		{"revenue.png", "semantic_query", `{"measures":["orders.revenue"],"dimensions":["metric_time.month","products.category"],"chart":"line"}`},
		{"orders.xlsx", "query", `{"sql":"SELECT * FROM shop.orders ORDER BY id","save_as":"xlsx"}`},
	} {
		text, isError, err := reader.call(ctx, cluster.URL(), step.tool, step.arguments)
		if err != nil {
			return err
		}
		var reply struct{ File struct{ URL string } }
		if isError || json.Unmarshal([]byte(text), &reply) != nil {
			return fmt.Errorf("unexpected result of %s: %s", step.tool, text)
		}
		path := filepath.Join(cluster.Dir, step.name)
		if err := download(ctx, reply.File.URL, path); err != nil {
			return err
		}
		fmt.Printf("\n%s calls %s %s\n  %s\n  saved as %s\n", reader.role, step.tool, step.arguments, reply.File.URL, path)
	}
	return nil
}

func download(ctx context.Context, url, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("downloading %s: %s", filepath.Base(path), content)
	}
	return os.WriteFile(path, content, 0o600)
}
