package materialize

import (
	"io"
	"time"

	"mcp_endpoint/gosrc/tools"
)

const progressInterval = 500 * time.Millisecond

// progress counts the bytes that all the steps of an import have handled, and reports them now and then.
type progress struct {
	call     *tools.Call
	file     io.ReaderAt
	step     string
	done     int64
	reported time.Time
}

func (p *progress) Write(data []byte) (int, error) {
	p.done += int64(len(data))
	if len(data) > 0 && time.Since(p.reported) >= progressInterval {
		p.call.Progress(p.done, 0, p.step)
		p.reported = time.Now()
	}
	return len(data), nil
}

// ReadAt reads the file, and counts what it has read.
func (p *progress) ReadAt(data []byte, offset int64) (int, error) {
	n, err := p.file.ReadAt(data, offset)
	_, _ = p.Write(data[:n])
	return n, err
}
