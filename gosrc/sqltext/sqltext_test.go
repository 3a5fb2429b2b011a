package sqltext

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIsTransactionControl(t *testing.T) {
	for sql, want := range map[string]bool{
		"begin": true, ";;\v/* /* */ SELECT */ Abort": true, "-- x\rCOMMIT PREPARED 'x'": true,
		"prepare/**/transaction'x'": true, "PREPARE TRANSACTION $$as$$": true, "PREPARE TRANSACTION E'x'": true,
		"PREPARE TRANSACTION $$(b)$$": true, "PREPARE TRANSACTION $as$(b)$as$": true, "PREPARE TRANSACTION/*(*/U&'('": true,
		"PREPARE transaction AS SELECT 1": false, "PREPARE transaction (int) AS SELECT $1": false,
		"/* COMMIT */ DO 'BEGIN END'": false, "": false, "/*": false,
	} {
		assert.Equal(t, want, IsTransactionControl(sql), sql)
	}
}

func TestReplaceParamsLeavesQuotedTextAlone(t *testing.T) {
	bind := func(name string) (string, error) { return "<" + name + ">", nil }
	const quoted = `'${param:a}''$' E'\'${param:a}' "${param:a}" $q$ $$ ${param:a}$q$ /* /* */ ${param:a} */ a$b --${param:a}` + "\n"
	replaced, err := ReplaceParams(quoted+`'\' LIMIT${param:b}`, bind)
	require.NoError(t, err)
	assert.Equal(t, quoted+`'\' LIMIT(<b>)`, replaced)

	for _, malformed := range []string{"$1", "${a}", "${param:a-b}", "${param:a"} {
		_, err := ReplaceParams(malformed, bind)
		assert.ErrorContains(t, err, "${param:NAME}", malformed)
	}
}
