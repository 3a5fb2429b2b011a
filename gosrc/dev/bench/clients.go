package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"mcp_endpoint/gosrc/dev/sandbox"
)

// client makes one workload's call again and again. Only call is timed; check then judges its reply.
type client struct {
	call, check, close func() error
}

// mcpClient is the same for every server: one HTTP/1.1 connection and ready-made bytes, so that it takes little of the shared CPU.
func mcpClient(to *server, load *workload) (client, error) {
	socket, err := to.dial()
	if err != nil {
		return client{}, err
	}
	template := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, load.tool, load.arguments)
	head := fmt.Appendf(nil, "POST /mcp HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nContent-Type: application/json\r\n"+
		"Accept: application/json, text/event-stream\r\nMcp-Protocol-Version: 2025-06-18\r\nAuthorization: Basic %s\r\n",
		to.port, base64.StdEncoding.EncodeToString([]byte("bench:bench")))
	request, body, track := head, "", ""

	reader := bufio.NewReaderSize(socket, 64<<10)
	var reply, approved bytes.Buffer
	return client{
		call: func() error {
			body, track = fill(template)
			request = fmt.Appendf(request[:len(head)], "Content-Length: %d\r\n\r\n%s", len(body), body)
			if _, err := socket.Write(request); err != nil {
				return err
			}
			response, err := http.ReadResponse(reader, nil)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			reply.Reset()
			_, err = reply.ReadFrom(response.Body)
			return err
		},
		check: func() error {
			if load.keyed() {
				return checkTrack(reply.Bytes(), track)
			}
			if approved.Len() > 0 && bytes.Equal(reply.Bytes(), approved.Bytes()) {
				return nil
			}
			approved.Reset()
			approved.Write(reply.Bytes())
			return checkReply(reply.Bytes(), load)
		},
		close: socket.Close,
	}, nil
}

// checkReply finds each row's first column in the text, since every server wraps rows in its own way.
func checkReply(reply []byte, load *workload) error {
	var message struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	if _, event, isStream := bytes.Cut(reply, []byte("\ndata: ")); isStream {
		reply = event
	}
	if err := json.Unmarshal(reply, &message); err != nil || message.Result.IsError {
		return fmt.Errorf("the call failed: %.300s", reply)
	}
	column := regexp.MustCompile(`"` + load.column + `": ?(\d+)`)
	var values []string
	for _, content := range message.Result.Content {
		for _, match := range column.FindAllStringSubmatch(content.Text, -1) {
			values = append(values, match[1])
		}
	}
	return load.check(len(values), func(row int) string { return values[row] })
}

func checkTrack(reply []byte, track string) error {
	if bytes.Count(reply, []byte(track)) != 1 {
		return fmt.Errorf("%s is not in the reply: %.300s", track, reply)
	}
	return nil
}

// floorClient runs the workload's statement with nothing but the driver.
func floorClient(cluster *sandbox.Cluster, load *workload, logInEachTime bool) (client, error) {
	ctx := context.Background()
	config, err := pgconn.ParseConfig(fmt.Sprintf("host=%s port=%d dbname=postgres user=bench password=bench sslmode=disable", cluster.SocketDir, cluster.Port))
	if err != nil {
		return client{}, err
	}
	held, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return client{}, err
	}
	var firstColumn []string
	var sql, track string
	return client{
		call: func() (err error) {
			conn := held
			if logInEachTime {
				if conn, err = pgconn.ConnectConfig(ctx, config); err != nil {
					return err
				}
				defer conn.Close(ctx)
			}
			sql, track = fill(load.sql)
			result := conn.ExecParams(ctx, sql, nil, nil, nil, nil)
			for firstColumn = firstColumn[:0]; result.NextRow(); {
				firstColumn = append(firstColumn, string(result.Values()[0]))
			}
			_, err = result.Close()
			return err
		},
		check: func() error {
			if load.keyed() {
				return checkTrack([]byte(strings.Join(firstColumn, "")), track)
			}
			return load.check(len(firstColumn), func(row int) string { return firstColumn[row] })
		},
		close: func() error { return held.Close(ctx) },
	}, nil
}
