package graphql

import (
	"errors"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/jsonscan"
)

// An envelope is the requests in one body. There is at least one.
type envelope struct {
	requests []request
	batch    bool
}

var (
	errContentType = errors.New("its Content-Type is repeated or not valid, or names a charset other than UTF-8")
	errBatch       = errors.New("its batch is empty, or has over 100 operations")
	errForm        = errors.New("servers can split or unescape its fields in different ways")
)

// plainCharsets are those in which a byte below 128 is always that ASCII character.
var plainCharsets = []string{"", "utf-8", "utf8", "us-ascii", "iso-8859-1"}

func parseContentType(values []string) (media string, params map[string]string, err error) {
	if len(values) == 0 {
		return "", nil, nil
	}
	media, params, err = mime.ParseMediaType(values[0])
	if err != nil || len(values) > 1 || !slices.Contains(plainCharsets, strings.ToLower(params["charset"])) {
		return "", nil, errContentType
	}
	return media, params, nil
}

func parseBody(header http.Header, body string) (envelope, error) {
	media, params, err := parseContentType(header["Content-Type"])
	if err != nil {
		return envelope{}, err
	}
	// Some servers take any body for JSON, whatever its type.
	start := strings.TrimLeft(body, "\ufeff \t\r\n")
	looksLikeJSON := strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")
	switch {
	case media == "application/graphql":
		return envelope{requests: []request{{text: body}}}, nil
	case strings.HasSuffix(media, "json"):
		return parseJSON(start)
	case media == "multipart/form-data" && !looksLikeJSON:
		return parseMultipart(body, params["boundary"])
	case media == "application/x-www-form-urlencoded" && !looksLikeJSON:
		r, err := parseForm(body)
		return envelope{requests: []request{r}}, err
	case strings.HasPrefix(media, "multipart/"):
		return envelope{}, errMultipart
	}
	// curl -d sends JSON as a form. A server that believes the type must find nothing in it.
	if r, err := parseForm(body); err != nil || r.seen != nil || r.ids != nil {
		return envelope{}, errForm
	}
	return parseJSON(start)
}

func parseJSON(text string) (e envelope, err error) {
	s := jsonscan.New(text)
	text, _ = s.Value()
	if !s.Done() || !utf8.ValidString(text) {
		return e, errJSON
	}
	add := func(_, object gjson.Result) bool {
		var r request
		err = eachMember(object.Raw, r.set)
		e.requests = append(e.requests, r)
		return err == nil && len(e.requests) <= maxBatch
	}
	root := gjson.Parse(text)
	e.batch = root.IsArray()
	if e.batch {
		root.ForEach(add)
	} else {
		add(gjson.Result{}, root)
	}
	if len(e.requests) == 0 || len(e.requests) > maxBatch {
		return e, errBatch
	}
	return e, err
}

func parseQueryString(query string) (request, error) {
	if strings.Contains(query, "#") { // some servers cut it there
		return request{}, errForm
	}
	return parseForm(query)
}

func parseForm(form string) (r request, err error) {
	for field := range strings.SplitSeq(form, "&") {
		for piece := range strings.SplitSeq(field, ";") { // some servers split there too
			if piece != field && matters(keyOf(piece)) {
				return r, errForm
			}
		}
		if key := keyOf(field); matters(key) {
			_, escaped, _ := strings.Cut(field, "=")
			value, err := url.QueryUnescape(escaped)
			if err != nil {
				return r, errForm
			}
			if err := r.set(key, textValue(value)); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

// keyOf returns the name of a form's field. One with a bad escape stays as it is.
func keyOf(field string) string {
	key, _, _ := strings.Cut(field, "=")
	if plain, err := url.QueryUnescape(key); err == nil {
		return plain
	}
	return key
}

func textValue(text string) gjson.Result { return gjson.Result{Type: gjson.String, Str: text} }
