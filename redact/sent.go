package redact

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
)

// A Sent says where one leg went, and how its request differed from the client's. It is redacted after
// the Exchange's Messages, and so changes none of their tokens.
type Sent struct {
	// Address is the leg's URL. It is the operator's setting, so its host stays, as do the plain words of
	// its path. Credentials and a query are dropped, and so is all of it if one of the Patterns matches.
	Address string
	// Settings are the headers that the leg's settings set, by their canonical names. Redact moves them to
	// Header, where one with no values was removed. Any may be a credential, so only Host, protocol
	// headers, descriptors and those that Readable or Keep name can stay readable.
	Settings map[string]string

	// Message has only the URL, the headers and the body that are not the client's.
	Message
	// Template is that of URL. A value there is hidden if the client's URL hides it, or the value that it
	// stands for, by StandsFor.
	Template  string
	StandsFor map[string]string
}

// redactSent runs after the messages are written.
func (st *redactState) redactSent(x *Exchange) {
	var clientURL *document
	if len(st.parts) > 0 && st.parts[0].index == urlIndex {
		clientURL = st.parts[0].document
	}
	for i := range x.Sent {
		s := &x.Sent[i]
		s.Address = st.redactAddress(s.Address)
		fixed := st.splitSettings(s)
		if s.URL != "" || len(s.Header) > 0 || len(s.Body) > 0 {
			st.redactChanges(s, clientURL)
		}
		maps.Copy(s.Header, fixed)
	}
}

func (st *redactState) redactChanges(s *Sent, clientURL *document) {
	one := Exchange{Template: s.Template, Messages: []Message{s.Message}}
	from := len(st.parts)
	st.base, st.cloned = nil, nil
	st.read(&one, 0)
	if s.URL != "" {
		hideAgain(st.parts[from].document, clientURL, s.StandsFor)
	}
	for _, part := range st.parts[from:] {
		st.write(&one, part)
	}
	s.Message = one.Messages[0]
}

// hideAgain hides the values of a leg's URL that the client's hides, since a test_url may move one to a
// place that would show it.
func hideAgain(d, clientURL *document, standsFor map[string]string) {
	hidden := map[string]kind.Kind{}
	if clientURL != nil {
		for _, s := range clientURL.slots {
			if s.tokenKind != kind.None {
				hidden[string(clientURL.decode(s.start, s.end, s.codec))] = s.tokenKind
			}
		}
	}
	for i := range d.slots {
		s := &d.slots[i]
		value := d.decode(s.start, s.end, s.codec)
		if k := cmp.Or(hidden[string(value)], hidden[standsFor[string(value)]]); k != kind.None && s.tokenKind == kind.None && s.mode&(isKey|kept) == 0 {
			s.leaf, s.tokenKind = leaf.Other, k
		}
	}
}

// splitSettings puts the settings that may be readable in s.Header, to be redacted as any header. It
// returns the others as they are stored.
func (st *redactState) splitSettings(s *Sent) (fixed http.Header) {
	if len(s.Settings) == 0 {
		return nil
	}
	header := make(http.Header, len(s.Header)+len(s.Settings))
	maps.Copy(header, s.Header)
	fixed = http.Header{}
	for name, value := range s.Settings {
		delete(header, name)
		switch {
		case value == "":
			fixed[name] = nil
		case name == "Host" && !st.matchesPattern(value):
			fixed[name] = []string{value}
		case st.mayShowSetting(name, value):
			header[name] = []string{value}
		default:
			fixed[name] = []string{st.secretToken(value)}
		}
	}
	s.Header, s.Settings = header, nil
	return fixed
}

func (st *redactState) mayShowSetting(name, value string) bool {
	fc := st.classifyField([]byte(name))
	if isProtocolHeader(name) || fc.override == readable || fc.override == keep {
		return true
	}
	var root leaf.Name
	class := leaf.Of(root.Member(fc.Key), []byte(value), leaf.Untyped)
	return class == leaf.Descriptor || class == leaf.Literal
}

func (st *redactState) redactAddress(address string) string {
	if i := strings.IndexAny(address, "?#"); i >= 0 {
		address = address[:i]
	}
	scheme, rest, absolute := strings.Cut(address, "://")
	host, path, _ := strings.Cut(rest, "/")
	switch {
	case !absolute || st.matchesPattern(address):
		return ""
	case path == "" && !strings.Contains(host, "@"):
		return strings.TrimSuffix(address, "/")
	}
	parts := []string{scheme + "://" + host[strings.LastIndexByte(host, '@')+1:]}
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		if st.strict || !leaf.IsPlainWord(segment) {
			segment = st.secretToken(segment)
		}
		parts = append(parts, segment)
	}
	return strings.Join(parts, "/")
}

func (st *redactState) matchesPattern(text string) bool {
	return slices.ContainsFunc(st.patterns, func(re *regexp.Regexp) bool { return re.MatchString(text) })
}

func (st *redactState) secretToken(value string) string {
	return string(st.appendToken(st.out[:0], kind.Secret, []byte(value)))
}
