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
	"github.com/darkfork/darkfork/parity/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
	"github.com/darkfork/darkfork/redact"
)

func object(columns []column, values []string) string {
	members := make([]string, len(columns))
	for i, c := range columns {
		members[i] = phrase.Quote(c.Name) + ":" + values[i]
	}
	return "{" + strings.Join(members, ",") + "}"
}

const personalDigits = 9 // at the least, in a number that is personal by its shape

// toJSON makes a value of a cell as an engine spelled it, in a column that is compared as kind.
// It is not redacted yet, but bytes are: the redactor could not see into their spelling.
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
			if number, err := json.Marshal(narrowed(f, t.Bits)); err == nil {
				return string(number)
			}
			text = strings.TrimPrefix(strings.Replace(strconv.FormatFloat(f, 'g', -1, 64), "Inf", "Infinity", 1), "+")
		}
	case kind == value.Number && t.Native && strings.HasPrefix(strings.TrimPrefix(text, "-"), "."):
		return strings.Replace(text, ".", "0.", 1)
	case kind == value.Bool && t.Label != "" && (text == "t" || text == "f"):
		return strconv.FormatBool(text == "t")
	case kind == value.Number && t.Origin >= value.Path && len(text) >= personalDigits && r.redactText(text) != text:
		// It was only guessed to be a number, and the redactor looks for cards and the like in text alone.
	case kind == value.Number || kind == value.Bool || kind == value.JSON:
		if json.Valid([]byte(text)) && (kind == value.JSON || text[0] != '"' && text != "null" && strings.TrimSpace(text) == text) {
			return string(pretty.Ugly([]byte(text)))
		}
	}
	return phrase.Quote(text)
}

// narrowed is spelled as shortly as a float of its size can be. A whole number keeps all its digits.
func narrowed(f float64, bits int) any {
	if bits == 32 && (f != math.Trunc(f) || math.Abs(f) >= 1<<63) {
		return float32(f)
	}
	return f
}

func (r *run) digest(text string) string {
	x := redact.Exchange{Messages: []redact.Message{{Body: []byte(text), Opaque: true}}}
	r.Redactor.Redact(&x)
	return `"[binary:` + string(x.Messages[0].Body[:min(len(x.Messages[0].Body), 16)]) + `]"`
}

// redactRows redacts the values of some rows in place. They are redacted together, and whole, so
// that a name in one column is also found in the free text of another.
// A column that a join has renamed is redacted by its former names too.
func (r *run) redactRows(columns []column, rows ...[]string) {
	for i := range len(plan.Column{}.Of) {
		former, renamed := slices.Clone(columns), false
		for at, c := range columns {
			if c.Of[i] != "" && !strings.EqualFold(c.Of[i], c.Name) {
				former[at].Name = c.Of[i]
				renamed = true
			}
		}
		if renamed {
			r.redactAs(former, rows)
		}
	}
	r.redactAs(columns, rows)
}

func (r *run) redactAs(columns []column, rows [][]string) {
	x := redact.Exchange{Messages: make([]redact.Message, len(rows))}
	for i, row := range rows {
		if row != nil {
			x.Messages[i].Body = []byte(object(columns, row))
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
		for at := range row { // it is nested too deeply for the redactor
			row[at] = r.digest(row[at])
		}
	}
}

func (r *run) redactText(text string) string {
	x := redact.Exchange{Messages: []redact.Message{{Body: []byte(strings.ToValidUTF8(text, "\ufffd"))}}}
	r.Redactor.Redact(&x)
	return string(x.Messages[0].Body)
}
