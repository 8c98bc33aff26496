package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// sendNotes returns what must be known before the commands of a pair are run.
func sendNotes(p parity.PairDetail) []string {
	var notes, variables []string
	note := func(when bool, text string) {
		if when && !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	for _, q := range p.Sent {
		if !canSend(q) {
			note(q.Inexact == parity.HeadCut, "The request is too long for a command. The pair's record in the lake has all of it.")
			note(q.Inexact != parity.HeadCut, "The record does not have a request that can be sent again.")
			continue
		}
		note(q.Write, "This request may change data. Sent again, it does so again, on production too.")
		note(q.Inexact == parity.BodyCut, "The body is too long for a command. Copy it from the pair's record in the lake to a file, and set BODY_FILE to that.")
		note(q.Inexact == parity.BodyNotKept, "The body is hidden: it was binary or too large, and is not stored. Set BODY_FILE to a file that holds one.")
		note(q.Inexact == parity.BodyProtobuf && !isGRPC(q), "The body was protobuf, and is stored as JSON. Set BODY_FILE to a file that holds it encoded.")
		note(isGRPC(q), "grpcurl needs the service's reflection, or else its schema as -proto FILE.")
		if q.Base == "" {
			variables = append(variables, urlVariable(q.Leg))
		}
	}
	note(len(variables) > 0, "The record does not say where each leg went. Set "+strings.Join(variables, " and ")+" first.")
	return notes
}

// A hiddenValue is a token in the requests of a pair.
type hiddenValue struct {
	token        string
	places, legs []string
}

// nameBefore finds the name of a value at the end of JSON, of a form or of XML.
var nameBefore = regexp.MustCompile(`(?:"([^"\\]{1,40})"\s*:\s*\[?"|(?:^|[&?;\s])([\w.-]{1,40})="?|<([\w:.-]{1,40})>)$`)

// hiddenValues lists the tokens that need real values before a pair's requests are sent again.
func hiddenValues(p parity.PairDetail) []*hiddenValue {
	const nameRoom, maxPlaces = 100, 4
	var all []*hiddenValue
	byToken := map[string]*hiddenValue{}
	for _, q := range filter(p.Sent, canSend) {
		find := func(part, text string) {
			between, isJSON := payload.SplitAtTokens(text), gjson.Valid(text)
			for i, token := range payload.Tokens(text) {
				v := byToken[token]
				if v == nil {
					v = &hiddenValue{token: token}
					all, byToken[token] = append(all, v), v
				}
				place := part
				if m := nameBefore.FindStringSubmatch(between[i][max(len(between[i])-nameRoom, 0):]); m != nil {
					place += " " + m[1] + m[2] + m[3]
				}
				if strings.HasPrefix(token, "[number:") && strings.HasSuffix(between[i], `"`) && isJSON {
					place += " (a number, so drop its quotes)"
				}
				if len(v.places) < maxPlaces && !slices.Contains(v.places, place) {
					v.places = append(v.places, place)
				}
				if !slices.Contains(v.legs, q.Leg) {
					v.legs = append(v.legs, q.Leg)
				}
			}
		}
		path, query, _ := strings.Cut(q.URL, "?")
		find("path", path)
		find("query", query)
		for _, h := range sendableHeaders(q) {
			find("header "+h.Name, h.Value)
		}
		find("header host (left out: curl sends the URL's)", headerOf(q, "host"))
		if !needsBodyFile(q) {
			find("body", q.Body)
		}
	}
	return all
}

func hiddenValueTable(p parity.PairDetail, limit int) table {
	columns := []column{{"Token", codeStyle, 30}, {"Where", proseStyle, 50}, {"Legs", proseStyle, 20}}
	all := hiddenValues(p)
	title := phrase.Count(len(all), "hidden value") + ": put the real one in place of each token"
	return newTable(title, all, limit, columns, func(v *hiddenValue) []string {
		return []string{v.token, strings.Join(v.places, ", "), strings.Join(v.legs, ", ")}
	})
}

// showsBody reports whether a leg's command has the request's body in it.
func showsBody(q parity.LegRequest) bool { return canSend(q) && !needsBodyFile(q) }
