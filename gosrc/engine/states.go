package engine

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"mcp_endpoint/gosrc/changes"
)

// stateKey dies with the process, as does the memory of which states are used. So a restart lets none be used again.
var stateKey = []byte(rand.Text())

// requestStates issues the requestState of a stateless question, which the client keeps for us. The zero value is ready.
type requestStates struct {
	// used holds the nonce of each state that has come back and is not long expired.
	used sync.Map
}

type requestState struct {
	Nonce   string
	Expires time.Time
	Shown   *changes.Summary
}

// issue returns a state that is good once, for the call with that fingerprint.
func (*requestStates) issue(fingerprint []byte, shown *changes.Summary, expires time.Time) string {
	content, _ := json.Marshal(requestState{rand.Text(), expires, shown}) // Strings, numbers and times always encode.
	payload := base64.RawURLEncoding.EncodeToString(content)
	return payload + "." + signature(payload, fingerprint)
}

// redeem uses a state up, and returns the changes that were shown with it.
func (r *requestStates) redeem(text string, fingerprint []byte) (*changes.Summary, error) {
	payload, signed, _ := strings.Cut(text, ".")
	if !hmac.Equal([]byte(signed), []byte(signature(payload, fingerprint))) {
		return nil, errForged
	}
	var state requestState
	if err := json.NewDecoder(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(payload))).Decode(&state); err != nil {
		return nil, err
	}
	left := time.Until(state.Expires)
	if left <= 0 {
		return nil, errExpired
	}
	_, used := r.used.LoadOrStore(state.Nonce, nil)
	if used {
		return nil, errUsed
	}
	time.AfterFunc(left+time.Minute, func() { r.used.Delete(state.Nonce) }) // The minute allows for a clock that is set back.
	return state.Shown, nil
}

func signature(payload string, fingerprint []byte) string {
	hash := hmac.New(sha256.New, stateKey)
	hash.Write([]byte(payload + "."))
	hash.Write(fingerprint)
	return replicaMark + base64.RawURLEncoding.EncodeToString(hash.Sum(nil))
}
