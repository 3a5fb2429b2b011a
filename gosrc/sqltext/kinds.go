package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// openingTokens is enough for the options of VACUUM, and for two qualified names.
const openingTokens = 40

var (
	queryWords = strings.Fields("SELECT WITH VALUES TABLE INSERT UPDATE DELETE MERGE COPY EXPLAIN PREPARE EXECUTE DECLARE FETCH MOVE CLOSE SET RESET SHOW")
	ddlWords   = strings.Fields("CREATE ALTER DROP TRUNCATE GRANT REVOKE COMMENT SECURITY REASSIGN IMPORT REFRESH REINDEX CLUSTER")

	concurrentIndex = regexp.MustCompile(`^(CREATE (UNIQUE )?INDEX|DROP INDEX|REINDEX (\([^)]*\) )?\w+) CONCURRENTLY |^REINDEX \([^)]* ?CONCURRENTLY (TRUE |ON )?[,)]`)
	concurrentOther = regexp.MustCompile(`^(REFRESH MATERIALIZED VIEW|ALTER TABLE .* DETACH PARTITION .*) CONCURRENTLY `)
	// In brackets, FULL can also be written in quotes.
	vacuum = regexp.MustCompile(`^VACUUM (\([\w, ]*\)|[^(]|$)`)
)

// IsQueryOrDML also holds for the statements that only prepare, explain or set up one of those.
func IsQueryOrDML(sql string) bool {
	word, _ := Keyword(sql)
	return word == "" || slices.Contains(queryWords, word)
}

// IsPlainlyDDL looks only at the first word. Other statements can change the catalogs too.
func IsPlainlyDDL(sql string) bool {
	word, _ := Keyword(sql)
	return slices.Contains(ddlWords, word)
}

// IsConcurrent reports whether the statement is one of the CONCURRENTLY forms.
func IsConcurrent(sql string) bool {
	text := opening(sql)
	return isConcurrentIndex(text) || concurrentOther.MatchString(text)
}

// IsOnlineUpkeep reports whether the statement builds or drops an index concurrently, or is a VACUUM without FULL.
func IsOnlineUpkeep(sql string) bool {
	text := opening(sql)
	return isConcurrentIndex(text) || vacuum.MatchString(text) && !strings.Contains(text, " FULL ")
}

// isConcurrentIndex takes the word only once, since a second option of REINDEX could turn the first off.
func isConcurrentIndex(text string) bool {
	return concurrentIndex.MatchString(text) && strings.Count(text, " CONCURRENTLY ") == 1
}

// opening is the first tokens of sql in upper case, each with a space after it. A quoted one shows as a question mark.
func opening(sql string) string {
	word, rest := Keyword(sql)
	tokens := []string{word}
	for _, token := range Scan(rest) {
		if len(tokens) == openingTokens {
			break
		}
		if len(token) > MaxNameSize || strings.ContainsAny(token, `"'$`) {
			token = "?"
		}
		tokens = append(tokens, strings.ToUpper(token))
	}
	return strings.Join(tokens, " ") + " "
}

// IsTransactionControl reports whether one statement that Postgres has parsed begins, ends or marks a transaction.
func IsTransactionControl(sql string) bool {
	switch word, rest := Keyword(sql); word {
	case "BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE":
		return true
	case "PREPARE":
		word, rest = Keyword(rest)
		for _, next := range Scan(rest) {
			// "transaction" is also a legal name for a prepared statement.
			return word == "TRANSACTION" && !strings.EqualFold(next, "AS") && next != "("
		}
	}
	return false
}

// SetsSessionState reports whether the statement's whole effect is on its connection.
func SetsSessionState(sql string) bool {
	switch word, rest := Keyword(sql); word {
	case "SET", "RESET", "PREPARE", "DECLARE", "LISTEN", "LOAD", "LOCK":
		return true
	case "CREATE":
		for word == "CREATE" || word == "OR" || word == "REPLACE" || word == "LOCAL" || word == "GLOBAL" {
			word, rest = Keyword(rest)
		}
		return word == "TEMP" || word == "TEMPORARY"
	}
	return false
}

// CanCommit reports whether the statement runs code that may commit, if it is outside a transaction block.
func CanCommit(sql string) bool {
	word, _ := Keyword(sql)
	return word == "DO" || word == "CALL"
}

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
