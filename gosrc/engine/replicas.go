package engine

import (
	"crypto/rand"
	"fmt"
	"strings"

	"mcp_endpoint/gosrc/fault"
)

// replicaMark starts the id, or the signature in the state, of each question that this process asks.
// Only this process can take the answer.
var replicaMark = rand.Text()[:8] + "~"

var errOtherReplica = fault.New("this answer is to a question that another replica of the endpoint asked, or this one before a restart").
	WithHint("Call again to ask again. The load balancer must send all requests of a client to one replica.")

// checkReplica refuses the id or state of another process's question. The log says so too, as only an operator can mend it.
func (e *Engine) checkReplica(caller *Caller, question string) error {
	marked := question[strings.LastIndex(question, ".")+1:]
	if strings.Index(marked, "~") != len(replicaMark)-1 || strings.HasPrefix(marked, replicaMark) {
		return nil
	}
	if e.audit.anonymous.Allow() {
		e.audit.log(fmt.Sprintf("mcp_endpoint: client %s answered a confirmation that another replica asked for, or this one before a restart; "+
			"send all requests of a client to one replica", asciiJSON(caller.Address)))
	}
	return errOtherReplica
}
