package capture

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact"
)

// The redactor searches the whole call for each id, so their number and length are limited.
const (
	maxLikelyClients = 64
	maxLikelyLength  = 256

	maxLikelyDepth = 3 // nesting of JSON objects, as in {"variables":{"input":{"clientId":7}}}
)

var (
	clientWords = []string{"client", "customer", "user", "member", "account"}
	// notIDs are words that appear in an id's position, as in /users/me, but are not ids.
	notIDs = []string{"me", "self", "current", "all", "new", "list", "count", "search", "lookup", "batch", "bulk", "login", "logout", "true", "false"}
)

// likelyClients returns the values that are probably client ids, judging by the path segment
// or field name before them. It looks only at the request, and runs even if the client is
// known, so that equal requests from two legs are redacted the same way.
func likelyClients(template string, request redact.Message) []string {
	var ids idList
	path, query, _ := strings.Cut(request.URL, "?")
	template, _, _ = strings.Cut(template, "?")
	var previous, pattern string
	for segment := range strings.SplitSeq(path, "/") {
		pattern, template, _ = strings.Cut(template, "/")
		if pattern != segment && slices.Contains(clientWords, strings.TrimSuffix(strings.ToLower(previous), "s")) {
			id, _, _ := strings.Cut(segment, ";")
			ids.addEscaped(strings.TrimSuffix(strings.TrimSuffix(id, ".json"), ".xml"), url.PathUnescape)
		}
		previous = segment
	}
	ids.addForm(query)
	if request.Opaque {
		return ids
	}
	if object := gjson.ParseBytes(request.Body); object.IsObject() { // even if it is cut
		ids.addObject(object, maxLikelyDepth)
		return ids
	}
	body.Decode(request.Header.Get("Content-Type"), request.Body, func(f *body.Format, text []byte) error {
		if f == body.Form {
			ids.addForm(string(text))
			return nil
		}
		return f.Walk(text, &idFinder{idList: &ids})
	})
	return ids
}

// isClientField reports whether field is a name such as client, clientId, customer_ids, userid
// or accountNo.
func isClientField(field string) bool {
	if len(field) > maxLikelyLength {
		return false
	}
	name := strings.TrimSuffix(strings.Join(payload.Words(field), ""), "s")
	return slices.ContainsFunc(clientWords, func(word string) bool {
		rest, found := strings.CutPrefix(name, word)
		return found && (rest == "" || rest == "id" || rest == "no" || rest == "number")
	})
}

type idList []string

func (l *idList) add(id string) {
	if id != "" && len(id) <= maxLikelyLength && len(*l) < maxLikelyClients && !slices.Contains(notIDs, id) && !slices.Contains(*l, id) {
		*l = append(*l, id)
	}
}

func (l *idList) addEscaped(list string, unescape func(string) (string, error)) {
	if plain, err := unescape(list); err == nil {
		list = plain
	}
	for id := range strings.SplitSeq(list, ",") {
		l.add(id)
	}
}

func (l *idList) addForm(form string) {
	for field := range strings.SplitSeq(form, "&") {
		name, value, _ := strings.Cut(field, "=")
		name, _ = url.QueryUnescape(name)
		if isClientField(name) {
			l.addEscaped(value, url.QueryUnescape)
		}
	}
}

// An idFinder is the body.Visitor that adds the values of client fields to its list.
type idFinder struct {
	*idList
	inClient bool
}

func (f *idFinder) Open(n *body.Node) {
	f.inClient = isClientField(string(n.Name))
	for _, a := range n.Attrs {
		if isClientField(string(body.LocalName(a.Name))) || f.inClient && string(a.Name) == "id" {
			f.add(string(a.Text))
		}
	}
}

func (f *idFinder) Text(v body.Value) {
	if f.inClient {
		f.add(string(bytes.TrimSpace(v.Text)))
	}
}

func (f *idFinder) Close()              { f.inClient = false }
func (*idFinder) Aside(body.Span, bool) {}

func (l *idList) addObject(object gjson.Result, depth int) {
	for name, value := range object.ForEach {
		if !isClientField(name.Str) {
			if value.IsObject() && depth > 1 {
				l.addObject(value, depth-1)
			}
			continue
		}
		if value.IsObject() {
			value = value.Get("id")
		}
		for _, id := range value.ForEach { // a scalar yields itself
			l.add(stringOrNumber(id))
		}
	}
}
