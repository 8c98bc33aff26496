package clients

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/darkfork/darkfork/internal/payload"
)

// This file holds the heuristics that tell whether a cell is an id, a column name or a footer.

// Scores for how likely a cell is a column name.
const (
	pluralName = 1   // "Clients", which could also be a title
	likelyName = 10  // "customer", which could also be an id
	sureName   = 100 // "client_id"
)

const clientWords = `client|customer|cust|account|acct|user|member|tenant|subscriber|party|org|company`

var (
	idName     = regexp.MustCompile(`^(?:(?:` + clientWords + `|[cu])?(?:id|uuid|guid|identifier)|(?:` + clientWords + `)(?:number|num|no|nr|key|code|ref|name|#))$`)
	clientName = regexp.MustCompile(`^(?:` + clientWords + `|login|handle|key|code|number)$`)
	otherName  = regexp.MustCompile(`^(?:(?:first|last|full)?name|email(?:address)?|tier|segment|region|country|status|type|plan|(?:column|col|field)\d+)$`)

	noValue    = regexp.MustCompile(`(?i)^(?:n/?a|null|nan|none|unknown|\PL*)$`)
	borderLine = regexp.MustCompile(`^[-=+|:,;\s]*(?:--|==)[-=+|:,;\s]*$`)
	rowCount   = regexp.MustCompile(`(?i)^\s*\(?\d[\d,.]* (?:rows?|records?|row\(s\))(?: affected| selected| returned| in set.*)?\)?\.?[,;\s]*$`)
	footer     = regexp.MustCompile(`(?i)^(?:(?:grand |sub-? ?)?totals?|sum|summe|gesamt|count|average)(?:[ \pL]*:.*|[ \pL]* [\d.,]+(?: \pL+)?)?$` +
		`|^(?:generated|exported|printed|created|source|notes?|completion time)(?::| (?:on|at|by|from) | \d)|^end of |^page \d+ of |^\d+ (?:` + clientWords + `)s\b`)
)

// nameScore scores how likely cell is a column name. Words such as "user" and "ID" can also
// be roles and US states, so they score less outside the first column.
func nameScore(cell string, first bool) int {
	key := strings.TrimSuffix(fold(cell), ".")
	words := payload.Words(cell)
	named := func(key string) bool {
		return idName.MatchString(key) || first && clientName.MatchString(key) || otherName.MatchString(key)
	}
	switch {
	case cell == "ID" && !first:
		return 0
	case idName.MatchString(key):
		return sureName
	case named(key), len(words) > 1 && len(words) <= 3 && words[len(words)-1] == "id" && !looksLikeValue(cell) && !strings.ContainsAny(cell, separators):
		return likelyName
	case first && named(strings.TrimSuffix(key, "s")):
		return pluralName
	}
	return 0
}

// looksLikeValue reports whether cell has a digit or an @, as most ids and few column names do.
func looksLikeValue(cell string) bool { return strings.ContainsAny(cell, "0123456789@") }

// similar reports whether two cells look like values of the same kind.
func similar(a, b string) bool {
	if !looksLikeValue(a) || !looksLikeValue(b) || hasSpace(a) != hasSpace(b) {
		return false
	}
	return len(a) == len(b) || withoutDigits(a) == withoutDigits(b) || strings.Contains(a, "@") && strings.Contains(b, "@")
}

func hasSpace(cell string) bool { return strings.Contains(cell, " ") }

func withoutDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, text)
}

// isComment reports whether text starts a comment. #1001 does not, since it may be an id.
func isComment(text string) bool {
	return strings.HasPrefix(text, "# ") || strings.HasPrefix(text, "##") || strings.HasPrefix(text, "// ") || strings.HasPrefix(text, "-- ")
}

// isDecoration reports whether a line is blank, or is a border, code fence or row count
// from a database shell or Markdown. Cheap checks let most lines skip the regular
// expressions.
func isDecoration(text string) bool {
	text = trim(text)
	if strings.Trim(text, ",; ") == "" {
		return true
	}
	return text == "#" || strings.HasPrefix(text, "```") ||
		strings.IndexByte("-=+|:", text[0]) >= 0 && borderLine.MatchString(text) ||
		strings.IndexByte("(123456789", text[0]) >= 0 && strings.Contains(text, " r") && rowCount.MatchString(text)
}

// isFooter reports whether id is the label of a total or the start of a footer.
func isFooter(id string) bool {
	return (!looksLikeValue(id) || strings.ContainsAny(id, " :")) && footer.MatchString(id)
}
