package ingest

import (
	"regexp"
	"strings"

	"golang.org/x/text/currency"
)

const (
	// maxNumberSize keeps a number well within what numeric holds.
	maxNumberSize = 10_000
	// phoneDigits is the length from which a whole number with a plus sign is more likely a telephone's.
	phoneDigits = 7
)

// currencyMark finds $, R$ or what may be a code such as EUR, with the spaces around it.
var currencyMark = regexp.MustCompile(`\p{Zs}*([A-Z]{0,3}\p{Sc}|([A-Z]{3}))\p{Zs}*`)

func isDigit(b byte) bool { return b-'0' <= 9 }

func cutDigits(text string) (digits, rest string) {
	length := 0
	for length < len(text) && isDigit(text[length]) {
		length++
	}
	return text[:length], text[length:]
}

// isBigint reports whether text is a 64-bit integer just as Postgres would print it.
func isBigint[Text string | []byte](text Text) bool {
	limit := "9223372036854775807"
	if len(text) > 1 && text[0] == '-' {
		text, limit = text[1:], "9223372036854775808"
	}
	if len(text) == 0 || len(text) > len(limit) || len(text) > 1 && text[0] == '0' {
		return false
	}
	for i := range len(text) {
		if !isDigit(text[i]) {
			return false
		}
	}
	return len(text) < len(limit) || string(text) <= limit
}

// appendNumber rewrites a number as people spell it, with the given decimal mark, for Postgres.
// Unless the caller is sure of a number, it refuses what is more likely a code: 007, +4930123456, 12E3, 10.100.200.250.
func appendNumber(out []byte, text string, mark readings, sure bool) (_ []byte, ok bool) {
	decimal, thousands := ".", ","
	if mark == decimalComma {
		decimal, thousands = ",", "."
	}
	rest, plus := strings.CutPrefix(text, "+")
	if unsigned := cutMinus(text, sure); unsigned != text {
		out, rest = append(out, '-'), unsigned
	}
	whole, rest := cutDigits(rest)
	if len(text) > maxNumberSize || !sure && len(whole) > 1 && whole[0] == '0' {
		return nil, false
	}
	out = append(out, whole...)

	separator, groups := "", 0
	if len(whole) >= 1 && len(whole) <= 3 && whole != "0" && !strings.HasPrefix(rest, decimal) {
		separator = rest[:len(rest)-len(cutAny(rest, thousands, " ", "\u00a0", "\u202f", "'", "\u2019"))]
	}
	for ; separator != "" && strings.HasPrefix(rest, separator); groups++ {
		var group string
		group, rest = cutDigits(rest[len(separator):])
		if indian := sure && len(group) == 2 && separator == "," && strings.HasPrefix(rest, ","); len(group) != 3 && !indian { // As in 1,23,456.
			return nil, false
		}
		out = append(out, group...)
	}

	rest, hasFraction := strings.CutPrefix(rest, decimal)
	if hasFraction {
		var fraction string
		if fraction, rest = cutDigits(rest); fraction == "" {
			return nil, false
		}
		out = append(append(out, '.'), fraction...)
	} else if whole == "" || !sure && (plus && len(whole)+3*groups >= phoneDigits || separator == " " || separator == "." && groups == 3) {
		return nil, false
	}

	return append(out, rest...), rest == "" || groups == 0 && isExponent(rest, sure || hasFraction)
}

// isExponent accepts one without a sign, as in 12E3, only if the caller is sure of a number.
func isExponent(text string, sure bool) bool {
	signed := cutAny(text, "e", "E")
	digits, rest := cutDigits(cutAny(signed, "+", "-"))
	return signed != text && rest == "" && len(digits) >= 1 && len(digits) <= 3 && (sure || digits != signed)
}

// cutMinus removes the sign of a negative number. Accountants' (1.50) and 1.50- count, while (12) may be a footnote.
func cutMinus(text string, sure bool) string {
	switch {
	case strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") && (sure || strings.ContainsAny(text, ".,")):
		return text[1 : len(text)-1]
	case strings.HasSuffix(text, "-") && (sure || strings.ContainsAny(text, ".,")):
		return text[:len(text)-1]
	}
	return cutAny(text, "-", "\u2212")
}

// cutCurrency takes the currency from before or after an amount, as in -$5, ($5.00) or 5 EUR.
func cutCurrency(text string) (amount, sign string) {
	match := currencyMark.FindStringSubmatch(text)
	if match == nil {
		return text, ""
	}
	before, after, _ := strings.Cut(text, match[0])
	_, unknown := currency.ParseISO(match[2])
	amidDigits := strings.Trim(before, "(+-\u2212") != "" && strings.Trim(after, ")-") != ""
	if amidDigits || match[2] != "" && unknown != nil {
		return text, ""
	}
	return before + after, match[1]
}

// cutAny removes the first of the prefixes that text has.
func cutAny(text string, prefixes ...string) string {
	for _, prefix := range prefixes {
		if text != "" && text[0] == prefix[0] && strings.HasPrefix(text, prefix) {
			return text[len(prefix):]
		}
	}
	return text
}
