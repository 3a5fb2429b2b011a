package pg

import (
	"io"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// CopyFrom runs a COPY ... FROM STDIN statement on the data and returns how many rows it loaded.
// An error from data is returned as it is, and abandons the connection.
func (c *Conn) CopyFrom(sql string, data io.Reader) (int64, error) {
	c.queueOwn(sql, nil)
	if err := c.ask(); err != nil {
		return 0, err
	}
	if _, _, err := c.await(copyIn); err != nil {
		return 0, err
	}
	if err := c.pump(data); err != nil {
		return 0, err
	}
	return c.readRows(nil)
}

// pump sends the data, until its end or Postgres's first error. Meanwhile it reads the notices:
// Postgres stops reading when nobody takes those.
func (c *Conn) pump(data io.Reader) error {
	ended, complete := make(chan struct{}), false
	go func() {
		defer close(ended)
		for {
			if header, err := c.peekHeader(); err != nil || header[0] != noticeResponse {
				return
			}
			if _, err := c.header(); err != nil || c.readNotice() != nil {
				return
			}
		}
	}()
	defer func() {
		select {
		case <-ended:
		default:
			if !complete {
				_ = c.socket.SetReadDeadline(time.Now()) // Fails only on a closed socket.
			}
			<-ended
		}
	}()

	for chunk := make([]byte, readBufferSize); !complete; {
		select {
		case <-ended:
			return nil // The statement has failed. The next read says why.
		default:
		}
		n, err := data.Read(chunk)
		if err != nil && err != io.EOF {
			return err
		}
		c.queue(&pgproto3.CopyData{Data: chunk[:n]})
		if err == io.EOF {
			c.queue(&pgproto3.CopyDone{})
			c.queue(&pgproto3.Flush{})
		}
		if err := c.flush(); err != nil {
			return c.lose(err)
		}
		complete = err == io.EOF
	}
	return nil
}
