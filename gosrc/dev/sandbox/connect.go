package sandbox

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// URL is the endpoint's address over plain HTTP.
func (c *Cluster) URL() string {
	return fmt.Sprintf("http://127.0.0.1:%d/mcp", c.EndpointPort)
}

// WaitServing waits until the endpoint answers its health probe on loopback,
// over TLS if the cluster was configured with a certificate.
func (c *Cluster) WaitServing() error {
	scheme := "http"
	if c.settings["edb.endpoints_mcp_tls_cert"] != "" {
		scheme = "https"
	}
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{
		DisableKeepAlives: true,
		// The probe sends no secret, and tests use certificates that are wrong on purpose.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}}
	return c.waitUntil("the endpoint serves", func() bool {
		response, err := client.Get(fmt.Sprintf("%s://127.0.0.1:%d/health", scheme, c.EndpointPort))
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
}

// Connect logs in as postgres, over TCP if the socket was configured away.
func (c *Cluster) Connect(database string) (*pgconn.PgConn, error) {
	host := c.SocketDir
	if c.settings["unix_socket_directories"] != c.SocketDir {
		host = "127.0.0.1"
	}
	config, err := pgconn.ParseConfig(fmt.Sprintf("host='%s' port=%d user=postgres sslmode=disable", host, c.Port))
	if err != nil {
		return nil, err
	}
	config.Database = database
	config.RuntimeParams = map[string]string{"client_encoding": "UTF8"}

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return pgconn.ConnectConfig(ctx, config)
}

// Exec runs statements as postgres on a new connection, and returns the rows
// of the last one as text. NULL reads as the empty string.
func (c *Cluster) Exec(database, sql string) ([][]string, error) {
	conn, err := c.Connect(database)
	if err != nil {
		return nil, err
	}
	ctx := context.Background()
	defer conn.Close(ctx)

	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	var rows [][]string
	for _, values := range results[len(results)-1].Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	return rows, nil
}
