package capture

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/jsonscan"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact"
)

// An encoder turns pairs, calls and manifests into redacted lines of JSON. It is safe for
// concurrent use.
//
// It appends bytes instead of using encoding/json, which would scan and re-escape bodies that
// are JSON already.
type encoder struct {
	redactor *redact.Redactor
	run      string // for pairs that name no run
	maxBody  int
	meter    alloc.Meter
}

// metered returns a copy of e that tells m of the memory that it takes.
func (e *encoder) metered(m alloc.Meter) *encoder {
	c := *e
	c.meter = m
	return &c
}

// grow returns b with room for a long record of these messages, so that it is not copied as it is
// written. A short one needs no such care.
func (e *encoder) grow(b []byte, messages ...message) []byte {
	const short, otherFields = 64 << 10, 1024
	size := otherFields
	for i := range messages {
		if m := &messages[i]; m.Form == redact.Text {
			size += jsonscan.EscapedLen(m.Body)
		} else {
			size += len(m.Body)
		}
	}
	if size < short {
		return b
	}
	for _, m := range messages {
		size += len(m.URL) + payload.HeaderSize(m.Header) + payload.HeaderSize(m.Trailer)
	}
	return alloc.Grow(e.meter, b, size)
}

// appendHead opens a record, and appends the fields that every kind has.
func appendHead(b []byte, kind, id string, at time.Time, run string) []byte {
	b = strconv.AppendInt(append(b, `{"v":`...), Version, 10)
	b = appendText(b, "kind", kind)
	b = appendText(b, "id", id)
	b = appendTime(b, "time", at)
	if run != "" {
		b = appendText(b, "run", run)
	}
	return b
}

func (e *encoder) appendPair(b []byte, p *Pair) []byte {
	if p.isShed() {
		p = p.shed()
	}
	redacted := e.prepare(p)
	if p.isShed() {
		redacted.messages[requestIndex] = message{}
	}
	b = appendHead(e.grow(b, redacted.messages[:]...), "pair", p.ID, p.Time, cmp.Or(p.Run, e.run))
	if p.Source == Replay {
		b = appendText(b, "source", Replay)
	}
	if p.Attempts > 0 {
		b = appendInt(b, "attempts", int64(p.Attempts))
	}
	b = appendText(b, "key", e.redactor.Fingerprint())
	b = appendText(b, "client", redacted.client)
	b = appendText(b, "route", redacted.route)
	if p.Write {
		b = append(b, `,"write":true`...)
	}

	b = appendRequest(appendName(b, "request"), p.Request.Method, &redacted.messages[requestIndex])
	for i, leg := range p.legs() {
		b = appendName(b, [...]string{"prod", "test", "control"}[i])
		b = appendLeg(b, leg, &redacted.messages[prodIndex+i])
		b = append(appendSent(b[:len(b)-len("}")], &redacted.sent[i]), '}')
	}
	if redacted.aligned {
		b = append(b, `,"aligned":true`...)
	}
	b = e.appendMinted(b, p.Minted)
	return append(appendWords(appendDifferences(b, redacted.differences), redacted.words), "}\n"...)
}

// appendMinted stores each value as all the digits that its token can have.
func (e *encoder) appendMinted(b []byte, minted []Minted) []byte {
	if len(minted) == 0 {
		return b
	}
	digits := make([]map[string][]string, len(minted))
	for i, m := range minted {
		digits[i] = map[string][]string{"prod": e.redactor.Digits(m.Prod), "test": e.redactor.Digits(m.Test)}
	}
	list, _ := json.Marshal(digits) // strings always encode
	return append(appendName(b, "minted"), list...)
}

func appendDifferences(b []byte, differences []redact.Difference) []byte {
	if len(differences) == 0 {
		return b
	}
	b = appendName(b, "differ")
	for i, d := range differences {
		b = append(append(append(b, "[,"[min(i, 1)]), `{"prod":"`...), d.Prod...)
		b = appendText(appendText(append(b, '"'), "test", d.Test), "how", string(d.How))
		if d.Also != "" {
			b = appendText(b, "also", d.Also)
		}
		b = append(b, '}')
	}
	return append(b, ']')
}

func appendWords(b []byte, words map[string]string) []byte {
	if len(words) == 0 {
		return b
	}
	object, _ := json.Marshal(words) // strings always encode
	return append(appendName(b, "words"), object...)
}

func appendRequest(b []byte, method string, m *message) []byte {
	b = gjson.AppendJSONString(append(b, `{"method":`...), method)
	b = appendText(b, "url", m.URL)
	if m.ordered != "" {
		b = append(appendName(b, "ordered"), m.ordered...)
	}
	return append(appendMessage(b, m), '}')
}

func appendLeg(b []byte, leg *Leg, m *message) []byte {
	if m.failure != "" {
		b = gjson.AppendJSONString(append(b, `{"error":`...), string(m.failure))
	} else {
		b = strconv.AppendInt(append(b, `{"status":`...), int64(leg.Status), 10)
	}
	if leg.Duration > 0 {
		b = strconv.AppendFloat(appendName(b, "ms"), float64(leg.Duration.Microseconds())/1000, 'f', -1, 64)
	}
	if m.failure == "" {
		b = appendMessage(b, m)
	}
	return append(b, '}')
}

func appendMessage(b []byte, m *message) []byte {
	if len(m.Header) > 0 {
		b = appendHeader(appendName(b, "headers"), m.Header)
	}
	if len(m.Trailer) > 0 {
		b = appendHeader(appendName(b, "trailers"), m.Trailer)
	}
	switch {
	case m.unread:
		b = append(b, `,"unread":true`...)
	case m.same:
		b = append(b, `,"same":true`...)
	case m.Form == redact.JSON:
		if m.protobuf {
			b = appendText(b, "format", body.Protobuf)
		}
		b = alloc.Append(appendName(b, "json"), m.Body)
	case m.Form == redact.Text:
		b = append(jsonscan.AppendEscaped(append(appendText(b, "format", m.Format), `,"text":"`...), m.Body), '"')
	case m.Form == redact.Digest:
		b = appendText(b, "digest", string(m.Body))
		b = appendInt(b, "size", int64(m.size))
	}
	return b
}

func appendHeader(b []byte, header http.Header) []byte {
	names := make([]string, 0, 32)
	for name := range header {
		names = append(names, name)
	}
	slices.Sort(names)
	b = append(b, '{')
	for i, name := range names {
		if i > 0 {
			b = append(b, ',')
		}
		start := len(b)
		b = gjson.AppendJSONString(b, name)
		for j := start; j < len(b); j++ {
			if 'A' <= b[j] && b[j] <= 'Z' {
				b[j] += 'a' - 'A'
			}
		}
		b = append(b, ":["...)
		for j, value := range header[name] {
			if j > 0 {
				b = append(b, ',')
			}
			b = gjson.AppendJSONString(b, value)
		}
		b = append(b, ']')
	}
	return append(b, '}')
}

func appendName(b []byte, name string) []byte {
	return append(append(append(b, `,"`...), name...), `":`...)
}

func appendText(b []byte, name, text string) []byte {
	return gjson.AppendJSONString(appendName(b, name), text)
}

func appendTime(b []byte, name string, at time.Time) []byte {
	return at.UTC().AppendFormat(appendName(b, name), `"2006-01-02T15:04:05.000Z"`)
}

func appendInt(b []byte, name string, n int64) []byte {
	return strconv.AppendInt(appendName(b, name), n, 10)
}
