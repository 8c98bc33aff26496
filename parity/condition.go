package parity

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/expression"
)

// pairEnv is the environment of an uncompared_if expression. It uses structs and not maps,
// so that a misspelled field is a compile error and does not silently read as nil.
type pairEnv struct {
	Route   string     `expr:"route"`
	Request requestEnv `expr:"request"`
	Prod    legEnv     `expr:"prod"`
	Test    legEnv     `expr:"test"`
}

type requestEnv struct {
	Method  string `expr:"method"`
	URL     string `expr:"url"`
	Headers any    `expr:"headers"`
	JSON    any    `expr:"json"`
	Text    string `expr:"text"`
}

type legEnv struct {
	Status   int    `expr:"status"`
	Error    string `expr:"error"`
	Headers  any    `expr:"headers"`
	Trailers any    `expr:"trailers"`
	JSON     any    `expr:"json"`
	Text     string `expr:"text"`
}

func newPairEnv(r *capture.Record) *pairEnv {
	decode := func(raw string) any {
		root := delta.JSON{}.Root(raw)
		return delta.Decode(delta.JSON{}, &root)
	}
	headers := func(raw string) any { return decode(cmp.Or(raw, "{}")) }
	leg := func(l *capture.RecordLeg) legEnv {
		return legEnv{l.Status, string(l.Error), headers(l.Headers), headers(l.Trailers), decode(l.JSON), gjson.Parse(l.Text).Str}
	}
	request := gjson.GetMany(r.Request, "method", "url", "headers", "json", "text")
	return &pairEnv{
		Route:   r.Route,
		Request: requestEnv{request[0].Str, request[1].Str, headers(request[2].Raw), decode(request[3].Raw), request[4].Str},
		Prod:    leg(&r.Prod),
		Test:    leg(&r.Test),
	}
}

// fieldWith returns the nearest field above a text that the condition mentions, or "".
func (e *pairEnv) fieldWith(text string, condition *expression.Condition) string {
	var search func(v any, field string) string
	search = func(v any, field string) (found string) {
		switch v := v.(type) {
		case string:
			if v == text {
				return field
			}
		case []any:
			for i := 0; i < len(v) && found == ""; i++ {
				found = search(v[i], field)
			}
		case map[string]any:
			for name, member := range v {
				nearest := field
				if condition.Mentions(name) {
					nearest = name
				}
				found = max(found, search(name, field), search(member, nearest)) // the same in any order
			}
		}
		return found
	}
	return search([]any{e.Prod.JSON, e.Test.JSON, e.Request.JSON, e.Prod.Headers, e.Test.Headers, e.Request.Headers, e.Prod.Trailers, e.Test.Trailers}, "")
}
