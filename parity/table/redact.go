package table

import (
	"database/sql"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/pretty"

	"github.com/darkfork/darkfork/internal/jsonscan"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
	"github.com/darkfork/darkfork/redact"
)

func jsonObject(columns []column, values []string) string {
	members := make([]string, len(columns))
	for i, c := range columns {
		members[i] = phrase.Quote(c.Name) + ":" + values[i]
	}
	return "{" + strings.Join(members, ",") + "}"
}

// minPersonalDigits is the length of the shortest number that the redactor can find personal by its shape alone.
const minPersonalDigits = 9

// toJSON converts a cell's text, as an engine returned it, to a JSON value. kind is what its column is compared
// as. The value is not redacted yet, except that bytes become a digest, because the redactor cannot see into hex.
func (r *run) toJSON(cell sql.NullString, t value.Type, kind value.Kind) string {
	text := cell.String
	if t.Label != "" && kind != value.Binary && kind != value.JSON || t.Kind == value.Binary {
		kind = t.Kind
	}
	switch {
	case !cell.Valid:
		return "null"
	case kind == value.Binary:
		return r.digest(text)
	case kind == value.Instant && (t.Native || t.Origin == value.Schema) && t.Kind == kind:
		text = strings.Replace(strings.TrimSuffix(text, "+00"), " ", "T", 1)
		if t.Label == "instant" && strings.Contains(text, "T") {
			text += "Z"
		}
	case kind == value.Number && t.Bits > 0:
		if f, err := strconv.ParseFloat(text, t.Bits); err == nil {
			if number, err := json.Marshal(shortestFloat(f, t.Bits)); err == nil {
				return string(number)
			}
			text = strings.TrimPrefix(strings.Replace(strconv.FormatFloat(f, 'g', -1, 64), "Inf", "Infinity", 1), "+")
		}
	case kind == value.Number && t.Native && strings.HasPrefix(strings.TrimPrefix(text, "-"), "."):
		return strings.Replace(text, ".", "0.", 1)
	case kind == value.Bool && t.Label != "" && (text == "t" || text == "f"):
		return strconv.FormatBool(text == "t")
	case kind == value.Number && t.Origin >= value.Path && len(text) >= minPersonalDigits && r.redactText(text) != text:
		// The column was only inferred to hold numbers, and the redactor looks for card numbers and the like only
		// in strings. So this one stays a string.
	case kind == value.Number || kind == value.Bool || kind == value.JSON:
		if json.Valid([]byte(text)) && (kind == value.JSON || text[0] != '"' && text != "null" && strings.TrimSpace(text) == text) {
			return string(pretty.Ugly([]byte(text)))
		}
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

// digest returns a JSON string that stands for text: the start of its keyed hash.
func (r *run) digest(text string) string {
	x := redact.Exchange{Messages: []redact.Message{{Body: []byte(text), Opaque: true}}}
	r.Redactor.Redact(&x)
	return `"[binary:` + string(x.Messages[0].Body[:min(len(x.Messages[0].Body), 16)]) + `]"`
}

// redactRows redacts the values of some rows in place. The rows are redacted whole and together, so that a
// person's name in one column is also found in the free text of another. A column that a join has renamed is
// redacted under its source names too.
func (r *run) redactRows(columns []column, rows ...[]string) {
	for i := range len(plan.Column{}.SourceNames) {
		bySourceName, renamed := slices.Clone(columns), false
		for at, c := range columns {
			if c.SourceNames[i] != "" && !strings.EqualFold(c.SourceNames[i], c.Name) {
				bySourceName[at].Name = c.SourceNames[i]
				renamed = true
			}
		}
		if renamed {
			r.redactAs(bySourceName, rows)
		}
	}
	r.redactAs(columns, rows)
}

func (r *run) redactAs(columns []column, rows [][]string) {
	x := redact.Exchange{Messages: make([]redact.Message, len(rows))}
	for i, row := range rows {
		if row != nil {
			x.Messages[i].Body = []byte(jsonObject(columns, row))
		}
	}
	r.Redactor.Redact(&x)
	for i, row := range rows {
		var redacted []string
		s := jsonscan.New(string(x.Messages[i].Body))
		s.Members(func(string) {
			raw, _ := s.Value()
			redacted = append(redacted, raw)
		})
		if x.Messages[i].Form == redact.JSON && len(redacted) == len(row) {
			copy(row, redacted)
			continue
		}
		for at := range row { // the row is nested too deeply for the redactor
			row[at] = r.digest(row[at])
		}
	}
}

func (r *run) redactText(text string) string {
	x := redact.Exchange{Messages: []redact.Message{{Body: []byte(strings.ToValidUTF8(text, "\ufffd"))}}}
	r.Redactor.Redact(&x)
	return string(x.Messages[0].Body)
}
