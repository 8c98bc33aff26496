package capture

import (
	"bytes"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/ownlink"
)

// alignOwnLinks respells the links that the test and control legs make to themselves as production spells its
// own. After redaction nothing could tell that two tokens differ only in that. It returns Record.Aligned.
func (e *encoder) alignOwnLinks(p *Pair, messages []message) (aligned bool) {
	prod, legs := &messages[prodIndex], p.legs()
	if prod.failure != "" || p.Prod.URL == "" {
		return false
	}
	var asked []string
	for _, name := range [...]string{"Host", "X-Forwarded-Host"} {
		first, _, _ := strings.Cut(p.Request.Header.Get(name), ",")
		asked = append(asked, first)
	}
	both := ownlink.Legs{Prod: ownlink.NewAddress(p.Prod.URL, p.Prod.Host, asked...)}
	prod.Header = ownlink.Resolve(prod.Header, p.Request.URL)
	for i := testIndex; i < len(messages); i++ {
		m, leg := &messages[i], legs[i-prodIndex]
		if m.failure != "" {
			continue
		}
		both.Other = ownlink.NewAddress(leg.URL, leg.Host, asked...)
		m.Header = both.Header(prod.Header, ownlink.Resolve(m.Header, p.Request.URL))
		if !m.Opaque && !bytes.Equal(m.Body, prod.Body) {
			m.Body = both.Text(e.meter, prod.Body, m.Body)
			m.size = len(m.Body)
		}
	}
	return slices.ContainsFunc(messages[prodIndex:], func(m message) bool {
		h := m.Header
		return h["Location"] != nil || h["Link"] != nil || h["Set-Cookie"] != nil || h["Content-Disposition"] != nil || h["Www-Authenticate"] != nil
	})
}
