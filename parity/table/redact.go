package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/jsonscan"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
	"github.com/darkfork/darkfork/redact"
)

// redactRows redacts one row in place, or prod's and test's row of one key, which then hide the same. For two rows
// it returns how the hidden cells of each column differ, or "" where it cannot tell.
//
// A column that a join has renamed is redacted under its source names too.
func (r *run) redactRows(columns []column, rows ...[]string) []redact.How {
	how := make([]redact.How, len(columns))
	if r.Reveal {
		return how
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(row []string) bool { return row == nil })
	for _, named := range underEachName(columns) {
		differences := r.redactAs(named, rows)
		for i := 0; i < len(how) && len(differences) > 0; i++ {
			how[i] = cmp.Or(how[i], howCellsDiffer(rows[0][i], rows[1][i], differences))
		}
	}
	return how
}

// underEachName returns the columns as their sources name them, where that is another way, and then as they are.
func underEachName(columns []column) (all [][]column) {
	for i := range len(plan.Column{}.SourceNames) {
		bySourceName, renamed := slices.Clone(columns), false
		for at, c := range columns {
			if c.SourceNames[i] != "" && !strings.EqualFold(c.SourceNames[i], c.Name) {
				bySourceName[at].Name = c.SourceNames[i]
				renamed = true
			}
		}
		if renamed {
			all = append(all, bySourceName)
		}
	}
	return append(all, columns)
}

// redactAs gives each row to the redactor as a JSON object. It takes back only the values, since a column's name
// stays readable even if it looks like data.
func (r *run) redactAs(columns []column, rows [][]string) []redact.Difference {
	x := redact.Exchange{Messages: make([]redact.Message, len(rows))}
	for i, row := range rows {
		x.Messages[i].Body = []byte(jsonObject(columns, row))
	}
	r.Redactor.Redact(&x)
	for i, row := range rows {
		var redacted []string
		s := jsonscan.New(string(x.Messages[i].Body))
		s.Members(func(string) {
			raw, _ := s.Value()
			redacted = append(redacted, raw)
		})
		for at, cell := range row {
			switch {
			case x.Messages[i].Form != redact.JSON || len(redacted) != len(row): // it is nested too deeply
				row[at] = r.digest(cell)
			case columns[at].Kind == value.Number && nonFinite.MatchString(cell): // it is a string only because JSON has no NaN
			default:
				row[at] = redacted[at]
			}
		}
	}
	return x.Differences
}

// howCellsDiffer returns how two redacted cells differ, if one hidden value is all that they differ in.
func howCellsDiffer(prod, test string, differences []redact.Difference) redact.How {
	for _, d := range differences {
		if strings.Contains(prod, d.Prod) && strings.Contains(test, d.Test) &&
			payload.WithoutKinds(strings.ReplaceAll(prod, d.Prod, d.Test)) == payload.WithoutKinds(test) {
			return d.How
		}
	}
	return ""
}

// digest returns a JSON string that stands for text: the start of its keyed hash.
func (r *run) digest(text string) string {
	x := redact.Exchange{Messages: []redact.Message{{Body: []byte(text), Opaque: true}}}
	r.Redactor.Redact(&x)
	return `"[binary:` + string(x.Messages[0].Body[:min(len(x.Messages[0].Body), 16)]) + `]"`
}

// jobLog is the name under which a line of a job's log is redacted, so that redact.readable can open it.
var jobLog = []column{{Column: plan.Column{Name: "job_log"}}}

const maxLogLineSize = 300

// redactLogLine returns a line of a job's log for the result. It may quote any cell, so it is hidden as one is. The
// terminal still gets it, without what is found to be personal.
func (r *run) redactLogLine(job, leg, line string) string {
	line = strings.ToValidUTF8(line, "\ufffd")
	row := []string{phrase.Quote(line)}
	r.redactRows(jobLog, row)
	redacted := gjson.Parse(row[0]).Str
	if _, hidden := payload.ParseToken(redacted); hidden && r.Terminal != nil {
		r.Terminal.Warn("logged", "job", job, "leg", leg, "line", payload.Truncate(r.Redactor.Text(line), maxLogLineSize))
	}
	return payload.Truncate(redacted, maxLogLineSize)
}
