package transport

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/mcp"
)

func TestOnlyServedDatabasesHaveARoute(t *testing.T) {
	site := Site{Databases: []string{"shop", "Sales, EU"}}
	for path, want := range map[string]string{
		"/mcp": "shop", "/mcp/": "shop", "/mcp/Sales, EU/": "Sales, EU", "/mcp/other": "", "/mcp/SHOP": "", "/mcpshop": "", "/": "",
	} {
		database, found := site.route(path)
		assert.Equal(t, want != "", found, path)
		assert.True(t, !found || database == want, path)
	}
}

func TestOriginsAndHostsOffTheListAreRefused(t *testing.T) {
	allowed, err := ParseOrigin("https://App.example.com:443/")
	require.NoError(t, err)
	for _, c := range []struct{ host, origin, refused string }{
		{"localhost:8765", "", ""}, {"[::1]:8765", "http://localhost:3000", ""}, {"app.example.com", "https://app.example.com", ""},
		{"localhost", "http://app.example.com", "Origin"}, {"localhost", "null", "Origin"}, {"other.example.com", "", "Host"},
	} {
		err := Origins{allowed}.check(&http.Request{Host: c.host, Header: http.Header{"Origin": {c.origin}}}, false)
		if c.refused == "" {
			assert.NoError(t, err, c)
		} else {
			assert.ErrorContains(t, err, "this "+c.refused, c)
		}
	}
	for _, entry := range []string{"app.example.com", "https://", "https://app.example.com/path"} {
		_, err := ParseOrigin(entry)
		assert.Error(t, err, entry)
	}
}

func TestARefusalReachesTheClientAsFields(t *testing.T) {
	answer, site := httptest.NewRecorder(), Site{Spell: fault.AsFlag}
	site.refuse(answer, http.StatusForbidden, fault.New("over %s", fault.Setting("max_rows")).WithHint("Add a LIMIT."))
	response := answer.Result()
	defer response.Body.Close()
	assert.Equal(t, &StatusError{http.StatusForbidden, fault.Data{Message: "over --max-rows", Hint: "Add a LIMIT."}}, readRefusal(response, nil))
}

func TestALineThatIsTooLongIsRefusedAndTheNextIsRead(t *testing.T) {
	reader := bufio.NewReader(strings.NewReader(`{"jsonrpc":"2.0","method":"ping","params":{"pad":"` + strings.Repeat("x", mcp.MaxMessageSize) + `"},"id":7}` + "\nnext\r\n"))
	_, refused, err := readLine(reader)
	require.NoError(t, err)
	assert.Equal(t, "7", string(refused.ID))
	line, refused, err := readLine(reader)
	require.NoError(t, err)
	assert.Nil(t, refused)
	assert.Equal(t, "next", string(line))
}
