package parity

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/calls"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// maxCensusDepth is how far down a body is counted. A field with tokens further down is unsafe.
const maxCensusDepth = 24

// A bodyCounter adds the tokens of bodies to a Census, under the paths by which redact.readable
// would open them.
type bodyCounter struct {
	census        *score.Census
	route, client string
	request       bool
	onlyPersonal  bool // count no values, and only look for personal ones
	format        *body.Format
}

// countHidden counts the hidden values of a pair or a call.
func countHidden(census *score.Census, r *capture.Record) {
	if census.Full {
		return
	}
	b := bodyCounter{census: census, route: r.Route, client: r.Client, request: true}
	b.addBody(&calls.Parse(r).Sent)
	b.request = false
	if r.Call != nil {
		b.addBody(&r.Call.Response)
		return
	}
	b.addBody(&r.Prod)
	// A bug may give the test path rare values in a field that is harmless.
	b.onlyPersonal = true
	for _, leg := range []*capture.RecordLeg{&r.Test, r.Control} {
		if leg != nil && !sameBody(leg, &r.Prod) {
			b.addBody(leg)
		}
	}
}

func (b *bodyCounter) addBody(l *capture.RecordLeg) {
	switch t := readTree(l, l); {
	case t.format == nil, t.format.Shape == body.Page: // no path applies there
	case t.format.Shape == body.Lines:
		b.addParts(t.root.Raw)
	default:
		b.format = t.format
		b.addValue(append(make([]byte, 0, maxName), '$'), gjson.Parse(t.root.Raw), 0)
	}
}

func (b *bodyCounter) addValue(path []byte, value gjson.Result, depth int) {
	switch {
	case value.Type == gjson.String:
		b.addText(path, value.Str)
	case value.Type != gjson.JSON:
	case depth == maxCensusDepth:
		if payload.HasToken(value.Raw) {
			b.field(path).SetUnsafe()
		}
	case value.IsArray():
		if b.format.Shape != body.Elements { // there, a path has no step for a name that repeats
			path = append(path, anyElement...)
		}
		for _, element := range value.ForEach {
			b.addValue(path, element, depth+1)
		}
	default:
		for key, member := range value.ForEach {
			inner := appendMember(path, b.format, key.Str)
			if string(inner[len(path):]) == dataKey { // an entry above it would open the key too
				b.field(inner).SetUnsafe()
			}
			b.addValue(inner, member, depth+1)
		}
	}
}

func (b *bodyCounter) addText(path []byte, text string) {
	switch token, whole := payload.ParseToken(strings.TrimSpace(text)); {
	case whole && isShape(token):
		if !b.onlyPersonal {
			b.field(path).Add(token.Digits, b.client)
		}
	case whole || payload.HasToken(text):
		b.field(path).SetUnsafe()
	}
}

var partName = regexp.MustCompile(`^(?i:content-disposition):.*?[; ]name="?([^";]*)`)

// addParts counts the fields of a multipart form, which is stored as lines. Other lines have no names.
func (b *bodyCounter) addParts(lines string) {
	var path []byte
	for _, line := range gjson.Parse(lines).ForEach {
		if m := partName.FindStringSubmatch(line.Str); m != nil {
			path = appendMember([]byte("$"), body.Multipart, m[1])
		}
		if path != nil {
			b.addText(path, line.Str)
		}
	}
}

func (b *bodyCounter) field(path []byte) *score.HiddenField {
	return b.census.Field(b.route, path, b.request)
}
