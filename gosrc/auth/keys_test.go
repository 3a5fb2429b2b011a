package auth

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/issuer"
	"mcp_endpoint/gosrc/settings"
)

// requestsPerFetch are one for the metadata and one for the keys.
const requestsPerFetch = 2

func TestANewKeyWorksAtOnceAndAWithdrawnOneStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, next := newFixture(t, nil), issuer.NewKey()
		old := f.token(nil)
		f.provider.Publish(f.key, next)
		assert.Nil(t, f.deny(next.Sign(goodClaims(nil))))
		assert.Nil(t, f.deny(old))

		f.provider.Publish(next)
		time.Sleep(refreshInterval + time.Second)
		assert.Equal(t, http.StatusUnauthorized, f.status(old))
		assert.Nil(t, f.deny(next.Sign(goodClaims(nil))))

		f.provider.Publish()
		f.reload(t, nil)
		synctest.Wait()
		assert.Equal(t, http.StatusUnauthorized, f.status(next.Sign(goodClaims(nil))), "a reload does not wait for the timer")
	})
}

func TestBadTokensCauseOneFetchAMinute(t *testing.T) {
	for _, down := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			f, impostor := newFixture(t, nil), issuer.NewKey()
			f.provider.Down.Store(down)
			f.provider.Requests.Store(0)
			impostor.KeyID = f.key.KeyID
			assert.Equal(t, http.StatusUnauthorized, f.status(impostor.Sign(goodClaims(nil))))
			assert.Zero(t, f.provider.Requests.Load(), "a bad signature under a known id")

			for range 180 {
				var flood sync.WaitGroup
				for range 3 {
					flood.Go(func() { assert.NotNil(t, f.deny(issuer.NewKey().Sign(goodClaims(nil)))) })
				}
				flood.Wait()
				time.Sleep(time.Second)
			}
			assert.EqualValues(t, 3*requestsPerFetch, f.provider.Requests.Load())
		})
	}
}

func TestKeysOutlastAnOutageByAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, nil)
		token := f.token(nil)
		f.provider.Down.Store(true)
		f.reload(t, nil)
		time.Sleep(maxKeyAge - time.Second)
		assert.Nil(t, f.deny(token))
		assert.Equal(t, http.StatusServiceUnavailable, f.status(issuer.NewKey().Sign(goodClaims(nil))), "it may be a new key")
		time.Sleep(2 * time.Second)
		assert.Equal(t, http.StatusServiceUnavailable, f.status(token))

		f.provider.Down.Store(false)
		time.Sleep(demandInterval)
		assert.Nil(t, f.deny(token))
	})
}

func TestAProviderThatHangsHoldsUpNoKnownKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, nil)
		answerAsProvider(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
		started := time.Now()
		var stranger sync.WaitGroup
		stranger.Go(func() {
			assert.Equal(t, http.StatusServiceUnavailable, f.status(issuer.NewKey().Sign(goodClaims(nil))))
		})
		synctest.Wait()
		assert.Nil(t, f.deny(f.token(nil)))
		assert.Zero(t, time.Since(started))
		stranger.Wait()
		assert.Equal(t, fetchTimeout, time.Since(started))
	})
}

func TestAnotherIssuerInheritsNoKeys(t *testing.T) {
	f := newFixture(t, nil)
	f.reload(t, func(s *settings.OAuth) { s.Issuer = "https://other.test" })
	assert.Equal(t, http.StatusServiceUnavailable, f.status(f.token(object{"iss": "https://other.test"})))
}

func TestAProviderOnLoopbackCannotNameKeysElsewhereWithoutTLS(t *testing.T) {
	answerAsProvider(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"issuer":"http://localhost","jwks_uri":"http://id.test/keys","keys":[]}`)
	}))
	_, err := Discover(t.Context(), "http://localhost")
	assert.ErrorContains(t, err, "no https jwks_uri")
}

func TestDiscovery(t *testing.T) {
	const tenant = issuerURL + "/tenant/"
	key := issuer.NewKey()
	public, err := json.Marshal(key.Public())
	require.NoError(t, err)
	metadata := func(issuer, keys string) string { return fmt.Sprintf(`{"issuer":%q,"jwks_uri":%q}`, issuer, keys) }
	discover := func(path, document string) (*Provider, error) {
		answerAsProvider(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case path:
				fmt.Fprint(w, document)
			case "/keys":
				fmt.Fprintf(w, `{"keys":[{"kty":"new"},{"kty":"oct","k":"c2VjcmV0"},{"use":"enc",%s,%s]}`, public[1:], public)
			case "/moved":
				http.Redirect(w, r, "/keys", http.StatusFound)
			case "/page":
				fmt.Fprint(w, `{}`)
			default:
				http.NotFound(w, r)
			}
		}))
		return Discover(t.Context(), tenant)
	}

	const usual = "/tenant/.well-known/openid-configuration"
	for _, path := range []string{"/.well-known/oauth-authorization-server/tenant", "/.well-known/openid-configuration/tenant", usual} {
		provider, err := discover(path, metadata(tenant, issuerURL+"/keys"))
		require.NoError(t, err)
		assert.Len(t, provider.Keys, 1, "only a public key for signatures counts")
	}
	for document, want := range map[string]string{
		metadata(issuerURL, issuerURL+"/keys"):                                     `gives the issuer as "https://id.test"`,
		metadata(tenant, "http://id.test/keys"):                                    "no https jwks_uri",
		metadata(tenant, "http://localhost/keys"):                                  "no https jwks_uri",
		metadata(tenant, issuerURL+"/moved"):                                       "answered 302",
		metadata(tenant, issuerURL+"/page"):                                        "not a set of keys",
		strings.Repeat(" ", maxDocumentSize) + metadata(tenant, issuerURL+"/keys"): "at most 1 MiB",
	} {
		_, err := discover(usual, document)
		assert.ErrorContains(t, err, want)
	}
}
