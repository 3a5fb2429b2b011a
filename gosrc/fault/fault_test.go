package fault

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSettingsAreSpelledForTheReader(t *testing.T) {
	err := New("%q is over %s", "edb.endpoints_mcp_max_rows %s", Setting("max_rows")).WithHint("Raise %s.", Setting("max_rows"))
	assert.Equal(t, "\"edb.endpoints_mcp_max_rows %s\" is over edb.endpoints_mcp_max_rows\nHINT: Raise edb.endpoints_mcp_max_rows.", err.Error())
	assert.Equal(t, "\"edb.endpoints_mcp_max_rows %s\" is over --max-rows\nHINT: Raise --max-rows.", err.Render(AsFlag))
}

func TestWrappingKeepsTheFields(t *testing.T) {
	inner := New("over %s: %w", Setting("max_rows"), io.EOF).WithHint("Add a LIMIT.")
	for _, outer := range []error{New("statement 2: %w (of 3)", inner), fmt.Errorf("statement 2: %w (of 3)", inner)} {
		fields := Of(outer)
		assert.Equal(t, "statement 2: over --max-rows: EOF (of 3)\nHINT: Add a LIMIT.", fields.Render(AsFlag))
		assert.ErrorIs(t, outer, inner)
		assert.ErrorIs(t, outer, io.EOF)
	}
}

func TestAnyErrorHasFields(t *testing.T) {
	fields := Of(errors.New("100% wrong"))
	assert.Equal(t, "100% wrong", fields.Error())
}
