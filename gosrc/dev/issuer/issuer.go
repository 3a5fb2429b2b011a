// Package issuer is the least of an identity provider, for tests: it publishes keys and signs whatever claims it is given.
package issuer

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"sync/atomic"

	"github.com/go-jose/go-jose/v4"
)

// Issuer serves its metadata and its keys. Set URL to where it is served.
type Issuer struct {
	URL string
	// Down makes every request fail.
	Down     atomic.Bool
	Requests atomic.Int64
	keys     atomic.Pointer[jose.JSONWebKeySet]
}

// Key signs tokens.
type Key struct{ jose.JSONWebKey }

// NewKey returns an ES256 key with an id of its own.
func NewKey() Key {
	return Key{jose.JSONWebKey{Key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), KeyID: rand.Text(), Algorithm: string(jose.ES256)}}
}

// Sign returns a JWT.
func (k Key) Sign(claims any) string {
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(k.Algorithm), Key: k.JSONWebKey}, nil))
	return must(must(signer.Sign(must(json.Marshal(claims)))).CompactSerialize())
}

// Publish replaces the published keys.
func (i *Issuer) Publish(keys ...Key) {
	set := jose.JSONWebKeySet{Keys: []jose.JSONWebKey{}}
	for _, key := range keys {
		set.Keys = append(set.Keys, key.Public())
	}
	i.keys.Store(&set)
}

func (i *Issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i.Requests.Add(1)
	switch {
	case i.Down.Load():
		w.WriteHeader(http.StatusBadGateway)
	case r.URL.Path == "/.well-known/oauth-authorization-server":
		_ = json.NewEncoder(w).Encode(map[string]string{"issuer": i.URL, "jwks_uri": i.URL + "/keys"})
	case r.URL.Path == "/keys":
		_ = json.NewEncoder(w).Encode(i.keys.Load())
	default:
		http.NotFound(w, r)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
