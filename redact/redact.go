// Package redact replaces the personal values of a request and its answers with
// keyed tokens.
package redact

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/darkfork/darkfork/internal/payload"
)

// Options are the settings of a Redactor.
type Options struct {
	Key       []byte   `yaml:"-"`
	Fields    []string `yaml:"fields"`
	Paths     []string `yaml:"paths"`
	Patterns  []string `yaml:"patterns"`
	Keep      []string `yaml:"keep"`
	Normalize []string `yaml:"normalize"`
	Strict    bool     `yaml:"strict"`
}

// An Exchange is one record's worth of data.
type Exchange struct {
	Client, Template, Name string
	Messages               []Message
}

// A Message is a request or an answer.
type Message struct {
	URL    string
	Header http.Header
	Body   []byte
	Opaque bool
	Form   Form
}

// A Form says what a redacted body holds.
type Form int

// The forms of a body.
const (
	Empty Form = iota
	JSON
	Text
	Digest
)

// A Redactor is safe for concurrent use.
type Redactor struct{ key []byte }

// New checks o.
func New(o Options) (*Redactor, error) {
	if len(o.Key) < 16 {
		return nil, fmt.Errorf("the redaction key has %d bytes and needs 16 or more: make one with `openssl rand -hex 32`", len(o.Key))
	}
	return &Redactor{key: o.Key}, nil
}

func (r *Redactor) sum(text string) string {
	mac := hmac.New(sha256.New, r.key)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func (r *Redactor) token(kind, text string) string { return "[" + kind + ":" + r.sum(text)[:16] + "]" }

// Fingerprint tells keys apart.
func (r *Redactor) Fingerprint() string { return r.sum("k")[:8] }

// Client returns the token of a client's id.
func (r *Redactor) Client(id string) string { return r.token("client", "s"+id) }

var (
	personal = regexp.MustCompile(`(?i)(name|email|phone|address|ssn|password|token|authorization|cookie|key|forwarded-for)$`)
	member   = regexp.MustCompile(`("(?:[^"\\]|\\.)*")(:(?:"(?:[^"\\]|\\.)*"|[-0-9][-+.eE0-9]*))?`)
	shapes   = regexp.MustCompile(`(?P<email>[\w.+-]+(?:@|%40)[\w.-]+\.\w+)|(?P<ssn>\b\d{3}-\d\d-\d{4}\b)|(?P<card>\b[3-6]\d{3}(?:[ -]?\d{4}){3}\b)|(?P<phone>\+\d[\d -]{7,}\d|\b\d{3}-\d{3}-\d{4}\b)`)
	segment  = regexp.MustCompile(`[^/?&=]+`)
)

func (r *Redactor) text(client, key, text string) string {
	if text == client && text != "" && key != "Content-Length" {
		return r.Client(text)
	}
	if m := personal.FindString(key); m != "" || !utf8.ValidString(text) {
		return r.token("secret", "s"+text)
	}
	return shapes.ReplaceAllStringFunc(text, func(found string) string {
		groups := shapes.FindStringSubmatch(found)
		for i := 1; i < len(groups); i++ {
			if groups[i] != "" {
				return r.token(shapes.SubexpNames()[i], "s"+found)
			}
		}
		return r.token("text", "s"+found)
	})
}

// Redact redacts x in place.
func (r *Redactor) Redact(x *Exchange) {
	quoted := func(key, raw string) string {
		text := gjson.Parse(raw).Str
		if out := r.text(x.Client, key, text); out != text {
			return string(gjson.AppendJSONString(nil, out))
		}
		return raw
	}
	for i := range x.Messages {
		m := &x.Messages[i]
		m.URL = segment.ReplaceAllStringFunc(m.URL, func(s string) string { return r.text(x.Client, "", s) })
		m.Header = m.Header.Clone()
		for name, values := range m.Header {
			for j, v := range values {
				values[j] = r.text(x.Client, name, v)
			}
		}
		switch {
		case len(m.Body) == 0:
			m.Form = Empty
		case m.Opaque || !utf8.Valid(m.Body) || strings.Contains(string(m.Body), "\x00"):
			m.Form, m.Body = Digest, []byte(r.sum("b" + string(m.Body))[:32])
		case gjson.ValidBytes(m.Body):
			m.Form, m.Body = JSON, []byte(member.ReplaceAllStringFunc(string(pretty.Ugly(m.Body)), func(s string) string {
				g := member.FindStringSubmatch(s)
				key, out := gjson.Parse(g[1]).Str, quoted("", g[1])
				switch {
				case g[2] == "":
					return out
				case g[2][1] == '"':
					return out + ":" + quoted(key, g[2][1:])
				case personal.MatchString(key):
					return out + ":" + strconv.Quote(r.token("secret", "n"+payload.Plain(g[2][1:])))
				}
				return out + g[2]
			}))
		default:
			m.Form, m.Body = Text, []byte(r.text(x.Client, "", string(m.Body)))
		}
	}
	x.Name = r.text(x.Client, "", x.Name)
	if x.Client != "" {
		x.Client = r.Client(x.Client)
	}
}
