package sqltext

// Tokens splits sql into words, quoted texts and single other bytes. Joined, they are sql with a space for each comment.
func Tokens(sql string) []string {
	var tokens []string
	for sql != "" {
		length := tokenLength(sql)
		if commentLength(sql) > 0 {
			tokens = append(tokens, " ")
		} else {
			tokens = append(tokens, sql[:length])
		}
		sql = sql[length:]
	}
	return tokens
}
