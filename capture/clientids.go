package capture

import (
	"bytes"
	"encoding/xml"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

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
	if body := gjson.ParseBytes(request.Body); body.IsObject() {
		ids.addObject(body, maxLikelyDepth)
	} else if bytes.HasPrefix(bytes.TrimLeft(request.Body, "\ufeff \t\r\n"), []byte("<")) {
		ids.addXML(request.Body)
	} else if strings.HasPrefix(request.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		ids.addForm(string(request.Body))
	}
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

func (l *idList) addXML(body []byte) {
	inClient := false
	decoder := xml.NewDecoder(bytes.NewReader(body))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	for token, err := decoder.RawToken(); err == nil; token, err = decoder.RawToken() {
		switch token := token.(type) {
		case xml.StartElement:
			inClient = isClientField(token.Name.Local)
			for _, a := range token.Attr {
				if a.Name.Space != "xmlns" && (isClientField(a.Name.Local) || inClient && a.Name.Local == "id") {
					l.add(a.Value)
				}
			}
		case xml.EndElement:
			inClient = false
		case xml.CharData:
			if inClient {
				l.add(string(bytes.TrimSpace(token)))
			}
		}
	}
}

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
