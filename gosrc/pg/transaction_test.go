package pg

import (
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNothingFollowsAStatementThatPostgresCallsTransactionControl(t *testing.T) {
	for _, tag := range []string{"PREPARE TRANSACTION", "COMMIT", "ROLLBACK", "SAVEPOINT"} {
		conn := playBack(t, append([]pgproto3.BackendMessage{&pgproto3.NoData{}, &pgproto3.CommandComplete{CommandTag: []byte(tag)}}, textRows()...)...)
		statement, err := conn.Describe("SELECT 'harmless by its text'")
		require.NoError(t, err)
		_, err = statement.Run(nil, Bounds{})
		require.ErrorIs(t, err, ErrTransactionControl, tag)
		_, err = conn.Exec("SELECT")
		assert.ErrorIs(t, err, errAbandoned, tag)
		assert.True(t, conn.commitsEarly, "the error must not promise a rollback")
	}
}
