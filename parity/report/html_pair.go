package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity"
)

// A pairJSON is what pairView in pair.js shows. All of it is text that is ready to insert.
type pairJSON struct {
	ID      string `json:"id"`
	Client  string `json:"client"`
	Route   string `json:"route"`
	Time    string `json:"time"`
	Outcome string `json:"outcome"`
	Verdict string `json:"verdict"` // the outcome in words

	Legs        []string         `json:"legs"` // of Request's values
	Request     []legsRow        `json:"request"`
	Answers     []legsRow        `json:"answers"` // production's, the test path's, and any control leg's
	Differences []differenceJSON `json:"differences"`
	More        string           `json:"more,omitempty"`      // says how many differences are left out
	MoreCalls   string           `json:"moreCalls,omitempty"` // and how many between calls

	Calls           [][]string       `json:"calls,omitempty"` // leg, service, request, its body, answer
	CallDifferences []differenceJSON `json:"callDifferences,omitempty"`

	// Unlike says that the outcomes differ, so the bodies were not compared. TestBody is then the start of the test path's body.
	Unlike   bool   `json:"unlike,omitempty"`
	TestBody string `json:"testBody,omitempty"`

	// Lines has each row as prod, test, mark, differences and note, without any empty ones at the end. The
	// test side is 0 if it is production's text.
	Lines    [][]any `json:"lines"`
	LinesCut string  `json:"linesCut,omitempty"` // says what is left out
}

// A legsRow is one part of a request or an answer, with each leg's text. It has one text if they all agree.
type legsRow struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
	// Differences are the indexes of those that are about the row.
	Differences []int `json:"differences,omitempty"`
}

type differenceJSON struct {
	Field  string `json:"field"`
	Kind   string `json:"kind,omitempty"`
	Delta  string `json:"delta,omitempty"`
	Prod   string `json:"prod"`
	Test   string `json:"test"`
	Hidden string `json:"hidden,omitempty"`
	Where  string `json:"where,omitempty"`
	Cause  string `json:"cause,omitempty"`
	Excuse string `json:"excuse,omitempty"`
}

// pairData returns a pair for the page. If its bodies have over limit rows, it has those nearest to the
// differences. A long row counts as several.
func pairData(r *parity.Result, p *parity.PairDetail, limit int) *pairJSON {
	data := &pairJSON{
		ID: safeText(p.ID), Client: safeText(p.Client), Route: safeText(p.Route), Time: formatTime(p.Time), Outcome: safeText(p.Outcome), Verdict: outcome(r, *p),
		Answers: answerRows(p), More: shownOf(len(p.Differences), p.DifferencesCut, "difference"),
		MoreCalls:   shownOf(len(p.CallDifferences), p.CallDifferencesCut, "call difference"),
		Differences: mapSlice(p.Differences, func(d parity.Difference) differenceJSON { return differenceData(r, d) }),
		Calls: mapSlice(p.Calls, func(c parity.Call) []string {
			return []string{safeText(c.Leg), safeText(c.Service), request(c.Request), inertLines(c.Request.Body), answer(c.Answer)}
		}),
		CallDifferences: mapSlice(p.CallDifferences, func(d parity.CallDifference) differenceJSON {
			row := differenceJSON{Field: safeText(callChange(d)), Prod: safeText(value(d.Prod)), Test: safeText(value(d.Test)), Hidden: hiddenWords(d.Values)}
			if d.Usual {
				row.Excuse = usualNote
			}
			return row
		}),
	}
	data.Legs, data.Request = requestRows(p)
	data.Lines, data.LinesCut = lineRows(p.Lines, limit)
	if p.Prod.Body+p.Test.Body != "" && slices.ContainsFunc(p.Lines, func(l parity.Line) bool { return l.Mark == parity.LineDiffers }) {
		data.Unlike, data.TestBody = true, inertLines(strings.ReplaceAll(p.Test.Body, "\r\n", "\n"))
	}
	return data
}

func differenceData(r *parity.Result, d parity.Difference) differenceJSON {
	prod, test := sides(d)
	data := differenceJSON{
		Field: safeText(fieldLabel(d.Path, d.Kind)), Kind: safeText(d.Kind), Where: safeText(rematch(d)),
		Prod: safeText(prod), Test: safeText(test), Hidden: hiddenWords(d.Values), Cause: safeText(d.Cause), Excuse: excuse(d),
	}
	if size := differenceDelta(r, d); size != d.Kind {
		data.Delta = size
	}
	return data
}

// inertLines is inert for a text whose lines are shown as lines.
func inertLines(text string) string {
	return strings.Join(mapSlice(strings.Split(text, "\n"), inert), "\n")
}

func newLegsRow(name string, values []string) legsRow {
	if !slices.ContainsFunc(values, func(v string) bool { return v != values[0] }) {
		values = values[:1]
	}
	return legsRow{Name: safeText(name), Values: mapSlice(values, inertLines)}
}

func requestRows(p *parity.PairDetail) (legs []string, rows []legsRow) {
	sent := p.Sent
	if len(sent) == 0 {
		sent = []parity.LegRequest{{Leg: "prod", Request: p.Request}}
	}
	rows = append(rows, newLegsRow("URL", mapSlice(sent, func(q parity.LegRequest) string { return request(q.Request) })))
	rows = append(rows, headerRows(mapSlice(sent, func(q parity.LegRequest) []parity.Header { return q.Headers }))...)
	if body := newLegsRow("Body", mapSlice(sent, func(q parity.LegRequest) string { return q.Body })); len(body.Values) > 1 || body.Values[0] != "" {
		rows = append(rows, body)
	}
	return mapSlice(sent, func(q parity.LegRequest) string { return safeText(q.Leg) }), rows
}

func answerRows(p *parity.PairDetail) []legsRow {
	legs := []parity.Answer{p.Prod, p.Test}
	if p.Control != nil {
		legs = append(legs, *p.Control)
	}
	rows := append([]legsRow{{Name: "Status", Values: mapSlice(legs, answer)}}, headerRows(mapSlice(legs, func(a parity.Answer) []parity.Header { return a.Headers }))...)
	for i, d := range p.Differences {
		name, isHeader := strings.CutPrefix(d.Path, "header:")
		if d.Kind == "status" || d.Kind == "no answer" {
			name, isHeader = "Status", true
		} else if strings.HasPrefix(name, "set-cookie.") {
			name = "set-cookie"
		}
		if at := slices.IndexFunc(rows, func(row legsRow) bool { return row.Name == name }); isHeader && at >= 0 {
			rows[at].Differences = append(rows[at].Differences, i)
		}
	}
	return rows
}

// headerRows returns a row for each name that any leg has, with a line for each of its values.
func headerRows(legs [][]parity.Header) []legsRow {
	var names []string
	for _, h := range slices.Concat(legs...) {
		names = append(names, strings.ToLower(h.Name))
	}
	slices.Sort(names)
	return mapSlice(slices.Compact(names), func(name string) legsRow {
		return newLegsRow(name, mapSlice(legs, func(all []parity.Header) string {
			own := filter(all, func(h parity.Header) bool { return strings.EqualFold(h.Name, name) })
			return strings.Join(mapSlice(own, func(h parity.Header) string { return cmp.Or(h.Value, `""`) }), "\n")
		}))
	})
}
