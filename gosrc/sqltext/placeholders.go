package sqltext

import (
	"errors"
	"regexp"
	"strings"
)

var (
	paramPlaceholder = regexp.MustCompile(`^\$\{param:([A-Za-z_][A-Za-z0-9_]*)\}`)
	dollarQuote      = regexp.MustCompile(`^\$(?:[A-Za-z_[:^ascii:]][A-Za-z0-9_[:^ascii:]]*)?\$`)
)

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

// tokenLength measures the comment, quoted text or word that sql starts with; anything else is one byte.
func tokenLength(sql string) int {
	switch first := sql[0]; {
	case first == '\'' || first == '"':
		return quotedLength(sql, false)
	case first|0x20 == 'e' && strings.HasPrefix(sql[1:], "'"):
		return 1 + quotedLength(sql[1:], true)
	case first == '$':
		tag := dollarQuote.FindString(sql)
		if tag == "" {
			return 1
		}
		_, rest, _ := strings.Cut(sql[len(tag):], tag)
		return len(sql) - len(rest)
	case isWordByte(first):
		length := 1
		for length < len(sql) && isWordByte(sql[length]) && !strings.HasPrefix(sql[length:], "${") {
			length++
		}
		return length
	}
	return max(1, commentLength(sql))
}

func quotedLength(sql string, backslashEscapes bool) int {
	for i := 1; i < len(sql); i++ {
		switch {
		case sql[i] == '\\' && backslashEscapes, sql[i] == sql[0] && i+1 < len(sql) && sql[i+1] == sql[0]:
			i++
		case sql[i] == sql[0]:
			return i + 1
		}
	}
	return len(sql)
}
