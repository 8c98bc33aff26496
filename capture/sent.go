package capture

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact"
)

// MaxSentBody is the largest body that is stored a second time, for the ids that were translated in it.
const MaxSentBody = 16 << 10

// A Sent says where a leg went, and how the request was changed for it. Many pairs may share one, so it
// must not be modified once it is in a Pair.
type Sent struct {
	// To is the leg's URL, as in http://10.0.0.5:8000/v2.
	To string
	// Settings are the headers that replaced the client's, by their canonical names. An empty value
	// removed one.
	Settings map[string]string
	// ForwardsHost says that the leg got the Host of To, and the client's as X-Forwarded-Host.
	ForwardsHost bool

	// URL, Header and Body, unless empty, stood for those of the pair's Request. Template, unless empty,
	// is what URL was filled in from.
	URL, Template string
	Header        http.Header
	Body          []byte
	// LargeBody stands in place of a Body of over MaxSentBody.
	LargeBody bool
}

// size estimates the bytes that s keeps in memory for one pair.
func (s *Sent) size() int {
	if s == nil {
		return 0
	}
	return len(s.URL) + payload.HeaderSize(s.Header) + cap(s.Body)
}

// A sentMessage is a Sent in the form that is stored.
type sentMessage struct {
	to string
	message
}

// changesOf returns what is to be redacted of each leg's Sent: only what differs from the request. It
// puts what else is known of a body in out.
func (e *encoder) changesOf(p *Pair, template string, out *[3]sentMessage) []redact.Sent {
	if p.Sent == [3]*Sent{} {
		return nil
	}
	all := make([]redact.Sent, len(p.legs()))
	for i := range all {
		s, changes := p.Sent[i], &all[i]
		if s == nil {
			continue
		}
		changes.Address, changes.Settings = s.To, s.Settings
		if s.URL != "" && s.URL != p.Request.URL {
			changes.URL, changes.Template = s.URL, cmp.Or(s.Template, template)
			changes.StandsFor = make(map[string]string, len(p.Minted))
			for _, m := range p.Minted {
				changes.StandsFor[m.Test] = m.Prod
			}
		}
		for name, values := range s.Header {
			if !slices.Equal(values, p.Request.Header[name]) {
				changes.Header = withHeader(changes.Header, name, values)
			}
		}
		for name := range p.Request.Header {
			if s.Header != nil && s.Header[name] == nil {
				changes.Header = withHeader(changes.Header, name, nil)
			}
		}
		if len(s.Body) > 0 || s.LargeBody {
			out[i].message = e.changedBody(p, s, changes)
		}
	}
	return all
}

// changedBody decodes the body that a leg got in place of the request's, and adds it to changes.
func (e *encoder) changedBody(p *Pair, s *Sent, changes *redact.Sent) message {
	header := s.Header
	if header == nil {
		header = p.Request.Header
	}
	decoded := []message{e.decode(header, s.Body)}
	decoded[0].URL = p.Request.URL
	e.decodeRPC(p.Schema, &p.Request, decoded)
	m := decoded[0]
	if s.LargeBody || m.failure != "" || m.size > MaxSentBody {
		return message{unread: true}
	}
	changes.Body, changes.Opaque = m.Body, m.Opaque
	if media := m.Header["Content-Type"]; media != nil { // the redactor reads the body by it
		changes.Header = withHeader(changes.Header, "Content-Type", media)
	}
	return m
}

// keepChanges puts the redacted changes in out, less the headers that turn out to be the request's.
func keepChanges(p *Pair, request *message, changes []redact.Sent, out *[3]sentMessage) {
	for i := range changes {
		s := &out[i]
		s.to, s.Message = changes[i].Address, changes[i].Message
		if host := request.Header["Host"]; p.Sent[i] != nil && p.Sent[i].ForwardsHost && host != nil {
			s.Header = withHeader(s.Header, "Host", nil)
			if _, set := s.Header["X-Forwarded-Host"]; !set && request.Header["X-Forwarded-Host"] == nil {
				s.Header["X-Forwarded-Host"] = host
			}
		}
		for name, values := range s.Header {
			if slices.Equal(values, request.Header[name]) {
				delete(s.Header, name)
			}
		}
	}
}

func withHeader(h http.Header, name string, values []string) http.Header {
	if h == nil {
		h = http.Header{}
	}
	h[name] = values
	return h
}

// appendSent adds to a leg's open object where it went, and what was changed for it.
func appendSent(b []byte, s *sentMessage) []byte {
	if s.to != "" {
		b = appendText(b, "to", s.to)
	}
	if s.URL == "" && len(s.Header) == 0 && s.Form == redact.Empty && !s.unread {
		return b
	}
	b = appendName(b, "sent")
	start := len(b)
	if s.URL != "" {
		b = appendText(b, "url", s.URL)
	}
	b = appendMessage(b, &s.message)
	b[start] = '{' // in place of the first member's comma
	return append(b, '}')
}
