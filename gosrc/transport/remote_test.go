package transport

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAStreamWithoutItsReplyIsLost(t *testing.T) {
	const progress = ": keep-alive\n\ndata: {\"method\":\"notifications/progress\"}\n\n"
	ignore := func([]byte) {}
	assert.ErrorIs(t, readEvents(strings.NewReader(progress), ignore), errNoAnswer)
	assert.ErrorIs(t, readEvents(strings.NewReader(progress+`data: {"id":1,"res`), ignore), errNoAnswer)
	for _, reply := range []string{`{"id":1,"result":{}}`, `[{"id":1,"result":{}}]`} {
		broken := io.MultiReader(strings.NewReader(progress+"data: "+reply+"\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
		assert.NoError(t, readEvents(broken, ignore))
	}
}
