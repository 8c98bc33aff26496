package table

import (
	"database/sql"
	"encoding/json"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/pretty"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// toJSON converts a cell's text, as an engine returned it, to the JSON value of its type, so that the redactor
// knows an amount from a word. kind is what its column is compared as. The value is not redacted yet, except that
// bytes become a digest, because the redactor cannot see into hex.
func (r *run) toJSON(cell sql.NullString, t value.Type, kind value.Kind) string {
	text := cell.String
	if t.Label != "" && kind != value.Binary && kind != value.JSON || t.Kind == value.Binary {
		kind = t.Kind
	}
	switch {
	case !cell.Valid:
		return "null"
	case kind == value.Binary && !r.Reveal:
		return r.digest(text)
	case kind == value.Instant && (t.Native || t.Origin == value.Schema) && t.Kind == kind:
		text = strings.Replace(strings.TrimSuffix(text, "+00"), " ", "T", 1)
		if t.Label == "instant" && strings.Contains(text, "T") {
			text += "Z"
		}
	case kind == value.Number:
		return numberToJSON(text, t)
	case kind == value.Bool && t.Label != "" && (text == "t" || text == "f"):
		return strconv.FormatBool(text == "t")
	case kind == value.Bool && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")):
		return strings.ToLower(text)
	case kind == value.Bool && (text == "0" || text == "1"), kind == value.JSON && json.Valid([]byte(text)):
		return string(pretty.Ugly([]byte(text)))
	}
	return phrase.Quote(text)
}

var (
	jsonNumber = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$`)
	nonFinite  = regexp.MustCompile(`^"(?i:-?nan|[+-]?inf(?:inity)?)"$`)
)

// numberToJSON also reads 0,5 and .5 and 5. as numbers. What is no finite number becomes a string.
func numberToJSON(text string, t value.Type) string {
	if f, err := strconv.ParseFloat(text, t.Bits); t.Bits > 0 && err == nil {
		if number, err := json.Marshal(shortestFloat(f, t.Bits)); err == nil {
			return string(number)
		}
		text = strings.TrimPrefix(strings.Replace(strconv.FormatFloat(f, 'g', -1, 64), "Inf", "Infinity", 1), "+")
	}
	number := strings.TrimSuffix(text, ".")
	if t.DecimalComma {
		number = strings.Replace(number, ",", ".", 1)
	}
	if strings.HasPrefix(strings.TrimPrefix(number, "-"), ".") {
		number = strings.Replace(number, ".", "0.", 1)
	}
	if jsonNumber.MatchString(number) {
		return number
	}
	return phrase.Quote(text)
}

// shortestFloat returns f as the type whose JSON is the shortest that is right for its width. An integer keeps all
// its digits.
func shortestFloat(f float64, bits int) any {
	if bits == 32 && (f != math.Trunc(f) || math.Abs(f) >= 1<<63) {
		return float32(f)
	}
	return f
}

func jsonObject(columns []column, values []string) string {
	members := make([]string, len(columns))
	for i, c := range columns {
		members[i] = phrase.Quote(c.Name) + ":" + values[i]
	}
	return "{" + strings.Join(members, ",") + "}"
}
