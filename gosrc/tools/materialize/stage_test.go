package materialize

import (
	"io"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
)

func TestUsesOfAParamShareANumberOnlyIfTheirTypesAgree(t *testing.T) {
	const template = "SELECT ${param:a}, ${param:b}, ${param:a}, ${param:a}, '${param:c}'"
	params := tools.Args{"a": "1", "b": "2"}

	sql, bound, err := bindParams(template, params, nil)
	require.NoError(t, err)
	assert.Equal(t, "SELECT ($1), ($2), ($3), ($4), '${param:c}'", sql)
	assert.Equal(t, []string{"a", "b", "a", "a"}, bound)

	sql, bound, err = bindParams(template, params, []uint32{pgtype.TextOID, pgtype.TextOID, pgtype.Int4OID, pgtype.TextOID})
	require.NoError(t, err)
	assert.Equal(t, "SELECT ($1), ($2), ($3), ($1), '${param:c}'", sql)
	assert.Equal(t, []string{"a", "b", "a"}, bound)
}

func TestParamsMustMatchTheirUses(t *testing.T) {
	_, _, err := bindParams("SELECT ${param:a}", nil, nil)
	require.EqualError(t, err, "'params' has no value for ${param:a}")
	_, _, err = bindParams("SELECT 1", tools.Args{"b": "1", "a": "1"}, nil)
	assert.ErrorContains(t, err, "'sql' does not use ${param:a}")
}

func TestARefusedValueIsPlacedInTheFile(t *testing.T) {
	refused := &pg.Error{PgError: pgconn.PgError{Code: "22P02", Message: "bad", Where: `COPY staging_x, line 7, column n: "line"`}}
	placed := placeInFile(refused, "staging_x")
	require.EqualError(t, placed, "bad\nHINT: "+otherTypeHint+"\nCONTEXT: row 7, column n: \"line\"\nSQLSTATE: 22P02")
	assert.Equal(t, "22P02", pg.Code(placed))

	refused.Code = "23514"
	assert.NotContains(t, placeInFile(refused, "staging_x").Error(), "HINT")
	assert.Same(t, refused, placeInFile(refused, "staging_y"))
	assert.Equal(t, io.ErrNoProgress, placeInFile(io.ErrNoProgress, "staging_x"))
}
