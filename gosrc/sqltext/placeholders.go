package sqltext

import (
	"errors"
	"regexp"
	"strings"
)

var paramPlaceholder = regexp.MustCompile(`^\$\{param:([A-Za-z_][A-Za-z0-9_]*)\}`)

// ReplaceParams replaces each ${param:NAME} outside strings and comments with what bind returns, such as "$1".
func ReplaceParams(sql string, bind func(name string) (string, error)) (string, error) {
	var out strings.Builder
	for sql != "" {
		length := tokenLength(sql)
		if sql[0] != '$' || length > 1 {
			out.WriteString(sql[:length])
			sql = sql[length:]
			continue
		}
		match := paramPlaceholder.FindStringSubmatch(sql)
		if match == nil {
			return "", errors.New("write a parameter as ${param:NAME}, with a name of letters, digits and underscores")
		}
		bound, err := bind(match[1])
		if err != nil {
			return "", err
		}
		out.WriteString("(" + bound + ")")
		sql = sql[len(match[0]):]
	}
	return out.String(), nil
}
