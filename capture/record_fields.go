package capture

import (
	"errors"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/jsonscan"
	"github.com/darkfork/darkfork/internal/payload"
)

// recordFields holds the members of a line, collected in one pass and not yet validated.
type recordFields struct {
	v                                               gjson.Result
	kind, id, time, source, run, client, route, key string
	pair, leg, service, playback, held, playedFor   string
	request, differ, words, minted, alike           string
	aligned, write                                  bool
	requestDepth, playedForDepth                    int
	prod, test, control, response                   legFields
}

// read fills f from line, and reports whether line is valid JSON.
func (f *recordFields) read(line string) bool {
	s := jsonscan.New(line)
	s.Members(func(name string) {
		switch name {
		case "prod":
			f.prod.read(&s)
		case "test":
			f.test.read(&s)
		case "control":
			f.control.read(&s)
		case "response":
			f.response.read(&s)
		case "request":
			f.request, f.requestDepth = s.Value()
		case "played_for":
			f.playedFor, f.playedForDepth = s.Value()
		default:
			raw, _ := s.Value()
			f.set(name, gjson.Parse(raw))
		}
	})
	return s.Done()
}

func (f *recordFields) set(name string, value gjson.Result) {
	switch name {
	case "v":
		f.v = value
	case "kind":
		f.kind = value.Str
	case "id":
		f.id = stringOrNumber(value)
	case "time":
		f.time = value.Str
	case "source":
		f.source = value.Str
	case "run":
		f.run = stringOrNumber(value)
	case "client":
		f.client = stringOrNumber(value)
	case "route":
		f.route = value.Str
	case "key":
		f.key = stringOrNumber(value)
	case "pair":
		f.pair = stringOrNumber(value)
	case "leg":
		f.leg = value.Str
	case "service":
		f.service = value.Str
	case "differ":
		f.differ = value.Raw
	case "words":
		f.words = value.Raw
	case "playback":
		f.playback = value.Str
	case "held":
		f.held = value.Raw
	case "alike":
		f.alike = value.Raw
	case "minted":
		f.minted = value.Raw
	case "write":
		f.write = value.Type == gjson.True
	case "aligned":
		f.aligned = value.Type == gjson.True
	}
}

// stringOrNumber returns the text of a name or id, which another program may have written as a
// JSON number.
func stringOrNumber(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.Str
}

// legFields are the members of a leg's object.
type legFields struct {
	RecordLeg
	bodies, depth         int
	found, same, mistyped bool
}

func (f *legFields) read(s *jsonscan.Scanner) {
	*f = legFields{}
	f.found = s.Members(func(name string) {
		switch raw, depth := s.Value(); {
		case name == "json":
			f.JSON, f.depth = raw, depth
			f.bodies++
		case raw != "" && raw != "null":
			f.set(name, raw)
		}
	})
}

func (f *legFields) set(name, raw string) {
	isText := raw[0] == '"'
	switch name {
	case "status":
		f.Status, _ = strconv.Atoi(raw) // anything else is no status
	case "error":
		f.Error = Failure(gjson.Parse(raw).Str)
		f.mistyped = f.mistyped || !isText
	case "ms":
		f.MS = gjson.Parse(raw).Num
	case "headers":
		f.Headers = raw
	case "to":
		f.To = gjson.Parse(raw).Str
	case "sent":
		f.Sent = raw
	case "trailers":
		f.Trailers = raw
	case "format":
		f.Format = gjson.Parse(raw).Str
	case "text":
		f.mistyped = f.mistyped || !isText
		if raw != `""` {
			f.Text = raw
			f.bodies++
		}
	case "digest":
		f.Digest = raw
		f.mistyped = f.mistyped || !isText || raw == `""`
		f.bodies++
	case "unread":
		f.Unread = raw == "true"
	case "size":
		f.Size = gjson.Parse(raw).Int()
	case "same":
		f.same = raw == "true"
		if f.same {
			f.bodies++
		}
		f.mistyped = f.mistyped || !f.same && raw != "false"
	}
}

// setFrom validates a leg's members and sets l from them. A "same" body is copied from prod,
// which is nil when l is production's own leg.
func (l *RecordLeg) setFrom(f *legFields, prod *RecordLeg) error {
	*l = f.RecordLeg
	switch {
	case !f.found:
		return errors.New("is missing")
	case f.mistyped:
		return errors.New("has a field of the wrong type")
	case l.Error != "":
		*l = RecordLeg{Error: l.Error, MS: l.MS, To: l.To, Sent: l.Sent}
	case l.Status < 100 || l.Status > 999:
		return errors.New("has neither status nor error")
	case f.bodies > 1:
		return errors.New("has more than one body")
	case f.bodies == 0 && l.Size != 0:
		return errors.New("has a size but no digest") // two such legs would compare as equal, both empty
	case f.same && prod == nil:
		return errors.New("is the same as itself")
	case f.same:
		l.JSON, l.Text, l.Digest, l.Format, l.Size = prod.JSON, prod.Text, prod.Digest, prod.Format, prod.Size
	case f.depth > payload.MaxDepth:
		l.JSON, l.Text = "", `"`+jsonAsText.Replace(l.JSON)+`"`
	}
	return nil
}

var jsonAsText = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`, "\r", `\r`, "\n", `\n`)
