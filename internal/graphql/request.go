package graphql

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/jsonscan"
)

// A request holds the parameters that decide which operation is run. Variables do not.
type request struct {
	text, operationName string
	ids                 []string // of documents that the server may have stored
	seen                []string // the parameters so far
}

const maxIDs = 8

var (
	errParameter = errors.New("a parameter is repeated, oddly spelled or of the wrong type")
	errJSON      = errors.New("its JSON is not valid, or is not an object")

	// idKey matches the folded names under which servers take the id of a stored document.
	idKey = regexp.MustCompile(`^(?:(?:doc|document|query|operation)?(?:id|hash)|document|namedquery|sha256hash|persisted.*)$`)
)

// fold returns what is left of a parameter's name to the most lenient server. Some ignore case
// and punctuation, and some read query[] or [query] as query.
func fold(key string) string {
	key, _, _ = strings.Cut(strings.TrimLeft(key, "[] "), "[")
	return strings.Map(func(r rune) rune {
		if r <= ' ' || strings.ContainsRune("_-.]", r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, key)
}

// matters reports whether a parameter can have a say in which operation is run. Rails takes a
// batch from _json, and _charset_ sets the encoding of a form.
func matters(key string) bool {
	switch folded := fold(key); folded {
	case "query", "mutation", "operationname", "extensions", "operations":
		return true
	default:
		return idKey.MatchString(folded) || strings.HasPrefix(key, "_json") || key == "_charset_"
	}
}

// set takes one parameter.
func (r *request) set(key string, value gjson.Result) error {
	switch {
	case !matters(key):
		return nil
	case idKey.MatchString(fold(key)):
		return r.addID(value)
	case slices.Contains(r.seen, key):
		return errParameter
	}
	r.seen = append(r.seen, key)
	isText := value.Type == gjson.String || value.Type == gjson.Null
	switch {
	case key == "query" && isText:
		r.text = value.Str
	case key == "operationName" && isText:
		r.operationName = value.Str
	case key == "extensions" && isText: // in a URL or a form, JSON is sent as text
		return r.setExtensions(value.Str)
	case key == "extensions":
		return r.setExtensions(value.Raw)
	default:
		return errParameter
	}
	return nil
}

func (r *request) setExtensions(text string) error {
	if text == "" || text == "null" {
		return nil
	}
	return eachMember(text, func(key string, value gjson.Result) error {
		switch {
		case !idKey.MatchString(fold(key)):
			return nil
		case !value.IsObject():
			return r.addID(value)
		}
		return eachMember(value.Raw, func(key string, value gjson.Result) error { // as in persistedQuery.sha256Hash
			if key == "version" {
				return nil
			}
			return r.addID(value)
		})
	})
}

func (r *request) addID(value gjson.Result) error {
	switch {
	case value.String() == "":
	case len(r.ids) == maxIDs || value.Type == gjson.JSON:
		return errParameter
	default:
		r.ids = append(r.ids, value.String())
	}
	return nil
}

// eachMember calls member for each member of a JSON object, repeats included, until it fails.
func eachMember(object string, member func(key string, value gjson.Result) error) (err error) {
	s := jsonscan.New(object)
	isObject := s.Members(func(key string) {
		if raw, _ := s.Value(); err == nil {
			err = member(key, gjson.Parse(raw))
		}
	})
	if !isObject || !s.Done() {
		return errJSON
	}
	return err
}
