package mcp

import (
	"regexp"
	"strings"
)

// traceparent is W3C Trace Context's format: version, trace id, parent id and flags. A later version may add fields.
var traceparent = regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(-.*)?$`)

// TraceID returns the trace that the request is part of, by its _meta or else its header, or "" if neither is valid.
func (r *Request) TraceID() string {
	for _, text := range []string{r.metaTraceparent.String(), r.headerTraceparent} {
		parts := traceparent.FindStringSubmatch(text)
		if parts == nil {
			continue
		}
		version, trace, parent, more := parts[1], parts[2], parts[3], parts[4]
		if version != "ff" && (version != "00" || more == "") && strings.Trim(trace, "0") != "" && strings.Trim(parent, "0") != "" {
			return trace
		}
	}
	return ""
}
