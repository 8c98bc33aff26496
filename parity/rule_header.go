package parity

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/header"
	"github.com/darkfork/darkfork/internal/payload"
)

// compileHeader completes a rule on a header or a cookie. Its Path finds that in the part of headerParts.
func (r *rule) compileHeader() (err error) {
	r.header, r.cookie, _ = header.ParsePath(r.source.Path)
	if !httpguts.ValidHeaderFieldName(r.header) || strings.Contains(r.header, "*") || r.cookie == "" && strings.HasSuffix(r.source.Path, ".") {
		return fmt.Errorf("path %q names no header: write one name, as in header:cache-control, or header:set-cookie.NAME for one cookie", r.source.Path)
	}
	allowed := []string{"allow_added", "equal", "ignore"}
	if !header.IsKnown(r.header) { // it may be a number or a time
		allowed = append(allowed, "exact", "numeric", "tolerance", "within")
	}
	for _, action := range r.source.actions() {
		if !slices.Contains(allowed, action) {
			return fmt.Errorf("%s does not apply to the header %s: use one of %s", action, r.header, strings.Join(allowed, ", "))
		}
	}
	r.Numeric = r.Numeric || r.source.Tolerance != "" // a header is text
	path := []byte("$")
	switch {
	case r.header != header.SetCookie:
		path = payload.AppendKey(path, r.header)
	case r.cookie != "":
		path = payload.AppendKey(path, r.cookie)
	default:
		path = append(path, ".*"...)
	}
	r.Path, err = payload.ParsePath(string(path))
	return err
}

// markHeaderRules adds to the pair each rule whose header or cookie an answer has, as markMatchedRules does.
func (c *comparer) markHeaderRules(a *answers, rules []*rule) {
	for _, r := range rules {
		if matched := c.matchedInRun(); !matched[r.ID] && (r.findsHeaderIn(a.prod.RecordLeg) || r.findsHeaderIn(a.test.RecordLeg)) {
			matched[r.ID] = true
			c.pair.Matched = append(c.pair.Matched, r.ID)
		}
	}
}

func (r *rule) findsHeaderIn(l *capture.RecordLeg) bool {
	lines := headerLines(l, r.header)
	if r.cookie == "" {
		return len(lines) > 0
	}
	return header.ReadCookies(lines, &header.Context{})[r.cookie] != nil
}
