package sqltext

import (
	"slices"
	"strings"
)

// CommitsEarly reports whether the statement, outside a transaction block, can commit work and fail afterwards.
func CommitsEarly(sql string) bool {
	word, rest := Keyword(sql)
	switch word {
	case "VACUUM", "ANALYZE", "ANALYSE", "CLUSTER", "REINDEX", "REPACK":
		return true
	case "CREATE", "ALTER", "DROP":
		object, _ := Keyword(rest)
		return slices.Contains([]string{"DATABASE", "TABLESPACE", "SUBSCRIPTION", "SYSTEM"}, object) || hasWord(rest, "CONCURRENTLY")
	}
	return CanCommit(sql)
}

func hasWord(sql, word string) bool {
	for _, token := range Scan(sql) {
		if strings.EqualFold(token, word) {
			return true
		}
	}
	return false
}
