package clients

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/darkfork/darkfork/internal/payload"
)

// This file holds the signs by which a cell is known for an id, a column's name or
// a remark.

// How surely a cell names a column.
const (
	pluralName = 1   // "Clients", which may as well be a title
	likelyName = 10  // "customer", which may as well be an id
	sureName   = 100 // "client_id"
)

const holders = `client|customer|cust|account|acct|user|member|tenant|subscriber|party|org|company`

var (
	idName     = regexp.MustCompile(`^(?:(?:` + holders + `|[cu])?(?:id|uuid|guid|identifier)|(?:` + holders + `)(?:number|num|no|nr|key|code|ref|name|#))$`)
	holderName = regexp.MustCompile(`^(?:` + holders + `|login|handle|key|code|number)$`)
	otherName  = regexp.MustCompile(`^(?:(?:first|last|full)?name|email(?:address)?|tier|segment|region|country|status|type|plan|(?:column|col|field)\d+)$`)

	noValue  = regexp.MustCompile(`(?i)^(?:n/?a|null|nan|none|unknown|\PL*)$`)
	rule     = regexp.MustCompile(`^[-=+|:,;\s]*(?:--|==)[-=+|:,;\s]*$`)
	rowCount = regexp.MustCompile(`(?i)^\s*\(?\d[\d,.]* (?:rows?|records?|row\(s\))(?: affected| selected| returned| in set.*)?\)?\.?[,;\s]*$`)
	remark   = regexp.MustCompile(`(?i)^(?:(?:grand |sub-? ?)?totals?|sum|summe|gesamt|count|average)(?:[ \pL]*:.*|[ \pL]* [\d.,]+(?: \pL+)?)?$` +
		`|^(?:generated|exported|printed|created|source|notes?|completion time)(?::| (?:on|at|by|from) | \d)|^end of |^page \d+ of |^\d+ (?:` + holders + `)s\b`)
)

// nameScore says how surely cell is a column's name. Words such as "user" and "ID"
// are also roles and states, so they count for less outside the first column.
func nameScore(cell string, first bool) int {
	key := strings.TrimSuffix(fold(cell), ".")
	words := payload.Words(cell)
	named := func(key string) bool {
		return idName.MatchString(key) || first && holderName.MatchString(key) || otherName.MatchString(key)
	}
	switch {
	case cell == "ID" && !first:
		return 0
	case idName.MatchString(key):
		return sureName
	case named(key), len(words) > 1 && len(words) <= 3 && words[len(words)-1] == "id" && !valueLike(cell) && !strings.ContainsAny(cell, separators):
		return likelyName
	case first && named(strings.TrimSuffix(key, "s")):
		return pluralName
	}
	return 0
}

// valueLike reports whether cell has what names seldom have and ids mostly do.
func valueLike(cell string) bool { return strings.ContainsAny(cell, "0123456789@") }

// alike reports whether two cells seem to be values of one kind.
func alike(a, b string) bool {
	if !valueLike(a) || !valueLike(b) || spaced(a) != spaced(b) {
		return false
	}
	return len(a) == len(b) || withoutDigits(a) == withoutDigits(b) || strings.Contains(a, "@") && strings.Contains(b, "@")
}

func spaced(cell string) bool { return strings.Contains(cell, " ") }

func withoutDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, text)
}

// comment leaves out #1001, which may be an id.
func comment(text string) bool {
	return strings.HasPrefix(text, "# ") || strings.HasPrefix(text, "##") || strings.HasPrefix(text, "// ") || strings.HasPrefix(text, "-- ")
}

// decoration reports whether a line is blank, or what a database's shell or
// Markdown draws around rows. Cheap tests spare most lines the patterns.
func decoration(text string) bool {
	if text = trim(text); strings.Trim(text, ",; ") == "" {
		return true
	}
	return text == "#" || strings.HasPrefix(text, "```") ||
		strings.IndexByte("-=+|:", text[0]) >= 0 && rule.MatchString(text) ||
		strings.IndexByte("(123456789", text[0]) >= 0 && strings.Contains(text, " r") && rowCount.MatchString(text)
}

// isRemark reports whether id is the label of a total or the start of a footer.
func isRemark(id string) bool {
	return (!valueLike(id) || strings.ContainsAny(id, " :")) && remark.MatchString(id)
}
