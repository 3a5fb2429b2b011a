package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// mayCommit finds the words without which a PL/pgSQL block cannot commit, and the one that picks another language.
var mayCommit = regexp.MustCompile(`(?i)\b(commit|call|do|language)\b`)

// CommitsEarly reports whether the statement, outside a transaction block, can commit work and fail afterwards.
func CommitsEarly(sql string) bool {
	word, rest := Keyword(sql)
	switch word {
	case "CALL", "VACUUM", "ANALYZE", "ANALYSE", "CLUSTER", "REINDEX", "REPACK":
		return true
	case "DO":
		// Only in dollar quotes is a block sure to be written without escapes.
		return !strings.HasPrefix(strings.TrimSpace(rest), "$") || mayCommit.MatchString(rest)
	case "CREATE", "ALTER", "DROP":
		object, _ := Keyword(rest)
		return slices.Contains([]string{"DATABASE", "TABLESPACE", "SUBSCRIPTION", "SYSTEM"}, object) || IsConcurrent(sql)
	}
	return false
}
