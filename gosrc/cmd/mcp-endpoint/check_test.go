package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATokenIsReadAsItIsPasted(t *testing.T) {
	for _, pasted := range []string{"a.b.c", "Bearer a.b.c\r\n", `"a.b.c"`, "Authorization: Bearer a.b.c"} {
		for _, flag := range []string{pasted, "-"} {
			token, err := readToken(flag, strings.NewReader(pasted))
			require.NoError(t, err)
			assert.Equal(t, "a.b.c", token)
		}
	}
}

func TestAStrayConnectionStringIsNotRepeated(t *testing.T) {
	for _, stray := range []string{"postgres://me:secret@db", "password = secret"} {
		err := noStrayDSN(nil, []string{"file.yaml", stray})
		require.ErrorContains(t, err, "--dsn")
		assert.NotContains(t, err.Error(), "secret")
	}
	assert.NoError(t, noStrayDSN(nil, []string{"postgres.yaml", "https://db/mcp"}))
}

func TestTheFixForALoginComesFromTheErrorsFields(t *testing.T) {
	t.Setenv("PGUSER", "ann")
	for data, want := range map[string]string{
		`{"message":"m","sqlstate":"28000"}`:                 `Run ALTER ROLE "ann" LOGIN.`,
		`{"message":"m","sqlstate":"28000","hint":"Do so."}`: "Do so.",
		`{"message":"SQLSTATE: 28000"}`:                      "Wait a minute",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"id":1,"error":{"message":"any text","data":%s}}`, data)
		}))
		t.Cleanup(server.Close)
		remote, err := newRemote(server.URL, "")
		require.NoError(t, err)
		_, fix := (&checkup{remote: remote}).logIn(t.Context())
		assert.Contains(t, fix, want)
	}
}
