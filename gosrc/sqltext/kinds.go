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

// IsPlainlyDDL goes by the first word. Other statements can change the catalogs too.
func IsPlainlyDDL(sql string) bool {
	word, _ := Keyword(sql)
	return slices.Contains(ddlWords, word)
}

// IsConcurrent reports whether the statement is one of the CONCURRENTLY forms.
func IsConcurrent(sql string) bool {
	text := opening(sql)
	return concurrentIndex.MatchString(text) || concurrentOther.MatchString(text)
}

// IsOnlineUpkeep reports whether the statement builds or drops an index concurrently, or is a VACUUM without FULL.
func IsOnlineUpkeep(sql string) bool {
	text := opening(sql)
	return concurrentIndex.MatchString(text) || vacuum.MatchString(text) && !strings.Contains(text, " FULL ")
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
