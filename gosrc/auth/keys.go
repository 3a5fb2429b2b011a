package auth

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"

	"mcp_endpoint/gosrc/fault"
)

const (
	// refreshInterval bounds how long a key works after the provider has withdrawn it.
	refreshInterval = 5 * time.Minute
	// demandInterval is how often tokens, which anyone can send, may have the keys fetched.
	demandInterval = time.Minute
	// maxKeyAge is how long keys serve while the provider cannot be reached.
	maxKeyAge    = time.Hour
	fetchTimeout = 5 * time.Second
)

var errNoKeys = fault.New("the endpoint cannot fetch the identity provider's keys; the server's log says why").
	WithHint("Let the database server reach the provider, and reload.")

// keySet is the provider's keys as of one fetch. It never changes.
type keySet struct {
	keys    []jose.JSONWebKey
	fetched time.Time
}

// named returns the keys that may have signed a token with that key id. A token without one could be from any.
func (s *keySet) named(id string) (keys []jose.JSONWebKey) {
	for _, key := range s.keys {
		if id == "" || key.KeyID == id {
			keys = append(keys, key)
		}
	}
	return keys
}

// keyring keeps one issuer's keys current.
type keyring struct {
	issuer  string
	warn    func(error)
	latest  atomic.Pointer[keySet]
	reloads chan struct{}

	// fetching is held through a fetch, and guards the rest. A token with a known key does not wait for it.
	fetching sync.Mutex
	failed   bool
	demanded time.Time
}

func newKeyring(issuer string, warn func(error)) *keyring {
	k := &keyring{issuer: issuer, warn: warn, reloads: make(chan struct{}, 1)}
	k.fetching.Lock() // So that the first tokens wait for the first fetch.
	go func() {
		for {
			k.fetch()
			k.fetching.Unlock()
			select {
			case <-time.After(refreshInterval):
			case _, open := <-k.reloads:
				if !open {
					return
				}
			}
			k.fetching.Lock()
		}
	}()
	return k
}

func (k *keyring) refreshSoon() {
	select {
	case k.reloads <- struct{}{}:
	default: // One is due already.
	}
}

func (k *keyring) close() { close(k.reloads) }

// current is nil if there are no keys that can still be trusted.
func (k *keyring) current() *keySet {
	if set := k.latest.Load(); set != nil && time.Since(set.fetched) < maxKeyAge {
		return set
	}
	return nil
}

// setWith returns the current keys. If they lack the id, it may be that of a new key, so it tries to fetch them again first.
func (k *keyring) setWith(id string) (*keySet, error) {
	known := func() bool { set := k.current(); return set != nil && len(set.named(id)) > 0 }
	if !known() {
		k.fetching.Lock()
		defer k.fetching.Unlock()
		if !known() && time.Since(k.demanded) >= demandInterval {
			k.demanded = time.Now()
			k.fetch()
		}
		if !known() && k.failed {
			return nil, errNoKeys
		}
	}
	if set := k.current(); set != nil {
		return set, nil
	}
	return nil, errNoKeys
}

func (k *keyring) fetch() {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	provider, err := Discover(ctx, k.issuer)
	k.failed = err != nil
	if k.failed {
		k.warn(fault.New("cannot fetch the keys of %s: %w", issuerSetting, err))
		return
	}
	k.latest.Store(&keySet{keys: provider.Keys, fetched: time.Now()})
}
