package parity_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
	"github.com/darkfork/darkfork/redact"
)

// A step is a request as "METHOD URL REST", and its answer as "REST". REST is a body or a header line. In
// both, <x> is a random text, <n> a long number and <s> a short one. Each path has its own for each client,
// and a request has production's. <y> is another <x>, <same> is one for all clients, and <both> one for both paths.
type step struct{ request, answer, name string }

var (
	standIn    = regexp.MustCompile(`<\w+>`)
	headerLine = regexp.MustCompile(`^([\w-]+): (.*)`)
)

func fill(text string, client, leg int) (http.Header, []byte) {
	text = standIn.ReplaceAllStringFunc(text, func(name string) string {
		seed := fmt.Sprint(name, client, leg)
		switch name {
		case "<n>":
			return strconv.Itoa(50_000 + 9000*leg + client)
		case "<s>":
			return strconv.Itoa(121 + 300*leg + client)
		case "<same>":
			seed = fmt.Sprint(leg)
		case "<both>":
			seed = fmt.Sprint(client)
		}
		x := fmt.Sprintf("%x", sha256.Sum256([]byte(seed)))
		return x[:8] + "-" + x[8:12] + "-4" + x[13:16] + "-a" + x[17:20] + "-" + x[20:32]
	})
	if m := headerLine.FindStringSubmatch(text); m != nil {
		return http.Header{m[1]: {m[2]}}, nil
	}
	return http.Header{}, []byte(text)
}

// suggestFor records the steps for 12 clients, and judges the records latest first.
func suggestFor(t *testing.T, o parity.Options, steps ...step) *parity.Result {
	t.Helper()
	var err error
	var sink pairSink
	o.Suggest = true
	o.Redactor, err = redact.New(redact.Options{Key: []byte("0123456789abcdef")})
	if err != nil {
		t.Fatal(err)
	}
	recorder, err := capture.NewRecorder(capture.Options{Sink: &sink, Redactor: o.Redactor})
	for client := 0; client < 12 && err == nil; client++ {
		for i, s := range steps {
			words := append(strings.SplitN(s.request, " ", 3), "")
			p := &capture.Pair{
				ID: newID(), Time: time.Date(2026, 12, 25, 10, 0, client, i*1e6, time.UTC), Client: fmt.Sprint("client-", client), Name: s.name, Write: words[0] == "POST",
			}
			_, url := fill(words[1], client, 0)
			p.Request = capture.Request{Method: words[0], URL: string(url)}
			p.Request.Header, p.Request.Body = fill(words[2], client, 0)
			for i, leg := range []*capture.Leg{&p.Prod, &p.Test} {
				leg.Status = http.StatusOK
				leg.Header, leg.Body = fill(s.answer, client, i)
				if leg.Header["Location"] != nil {
					leg.Status = http.StatusSeeOther
				}
			}
			err = cmp.Or(err, recorder.Submit(t.Context(), p))
		}
	}
	if err = cmp.Or(err, recorder.Close(t.Context())); err != nil {
		t.Fatal(err)
	}
	slices.Reverse(sink.lines)
	return run(t, o, sink.lines)
}

func TestMintsAreOfferedForWhatComesBack(t *testing.T) {
	t.Parallel()
	const quotes = "{match: POST /quotes, mints: [$.quoteRef]}"
	quote := func(value string) step { return step{request: "POST /quotes", answer: `{"quoteRef":` + value + `}`} }
	ask := func(request string) step { return step{request: request} }
	for name, c := range map[string]struct {
		steps []step
		want  string
	}{
		"in a path":               {[]step{quote(`"<x>"`), ask("GET /quotes/<x>")}, quotes},
		"in a query":              {[]step{quote(`"<x>"`), ask("GET /price?q=<x>")}, quotes},
		"in a header":             {[]step{quote(`"<x>"`), ask("GET /price X-Quote: <x>")}, quotes},
		"in a cookie":             {[]step{quote(`"<x>"`), ask("GET /price Cookie: a=b; quote=<x>")}, quotes},
		"in a body":               {[]step{quote(`"<x>"`), ask(`POST /orders {"lines":[{"quote":"<x>"}]}`)}, quotes},
		"a number, as text":       {[]step{quote(`<n>`), ask("GET /quotes/<n>")}, quotes},
		"text, as a number":       {[]step{quote(`"<n>"`), ask(`POST /orders {"quoteRef":<n>}`)}, quotes},
		"hidden, then readable":   {[]step{quote(`<s>`), ask(`POST /orders {"quote":<s>}`)}, quotes},
		"readable, then hidden":   {[]step{{request: "POST /tickets", answer: `{"seq":<s>}`}, ask("GET /tickets/<s>")}, "{match: POST /tickets, mints: [$.seq]}"},
		"after Bearer":            {[]step{{request: "POST /login", answer: `{"token":"<x>"}`}, ask("GET /me Authorization: Bearer <x>")}, "{match: POST /login, mints: [$.token]}"},
		"in place of ignore":      {[]step{{request: "GET /form", answer: `{"nonce":"<x>"}`}, ask(`POST /form {"nonce":"<x>"}`)}, "{match: GET /form, mints: [$.nonce]}"},
		"from XML":                {[]step{{request: "POST /quotes", answer: `<q:a xmlns:q="u"><q:ref><x></q:ref></q:a>`}, ask("GET /quotes/<x>")}, "{match: POST /quotes, mints: [$.a.ref]}"},
		"from a header":           {[]step{{request: "POST /jobs", answer: "X-Job: <x>"}, ask("GET /jobs/<x>")}, "{match: POST /jobs, mints: [header:X-Job]}"},
		"from a redirect":         {[]step{{request: "POST /jobs", answer: "Location: /jobs/<n>/log"}, ask("GET /jobs/<n>/log")}, "{match: POST /jobs, mints: [header:Location]}"},
		"from a list":             {[]step{{request: "POST /holds", answer: `[{"ref":"<x>"},{"ref":"<y>"}]`}, ask("GET /holds/<y>")}, `{match: POST /holds, mints: ["$[*].ref"]}`},
		"two of one route":        {[]step{{request: "POST /a/1/b/2", answer: `{"ref":"<x>","key":"<y>"}`}, ask("GET /c/<x>?k=<y>")}, `{match: "POST /a/{id}/b/{id2}", mints: [$.key, $.ref]}`},
		"of an operation":         {[]step{{"POST /graphql", `{"data":{"ref":"<x>"}}`, "hold"}, ask("GET /holds/<x>")}, "{match: POST /graphql, mints: [$.data.ref]}"},
		"not where it is shown":   {[]step{quote(`"<x>"`), {request: "GET /last", answer: `{"token":"<x>"}`}, ask("GET /quotes/<x>")}, quotes},
		"a cursor":                {[]step{{request: "GET /o", answer: `{"more":"<x>"}`}, {request: "GET /o?from=<x>", answer: `{"more":null}`}, {request: "GET /o", answer: `{}`}}, "{match: GET /o, mints: [$.more]}"},
		"a cursor with an end":    {[]step{{request: "GET /o", answer: `{"next":"<same>"}`}, {request: "GET /o?from=<same>", answer: `{"next":"END"}`}}, "{match: GET /o, mints: [$.next]}"},
		"never back":              {[]step{{request: "GET /form", answer: `{"nonce":"<x>"}`}, ask("GET /form/<y>")}, `{route: "GET /form", path: "$.nonce", ignore: true}`},
		"sent before it is given": {[]step{ask("GET /quotes/<x>"), quote(`"<x>"`), ask("GET /quotes/<x>")}, ""},
		"an echo of its request":  {[]step{{request: "POST /quotes/<x>", answer: `{"quoteRef":"<x>"}`}}, ""},
		"not always":              {[]step{quote(`"<x>"`), quote(`"<both>"`), ask("GET /quotes/<x>")}, ""},
		"a price":                 {[]step{{request: "POST /quotes", answer: `{"price":<s>.50,"total":<n>}`}, ask(`POST /pay {"price":<s>.50,"total":<n>}`)}, ""},
		"a count of points":       {[]step{{request: "POST /quotes", answer: `{"points":<s>}`}, ask(`POST /pay {"points":<s>}`)}, ""},
		"a catalogue's code":      {[]step{{request: "POST /quotes", answer: `{"sku":"<same>"}`}, ask(`POST /pay {"sku":"<same>"}`)}, ""},
		"a stored id":             {[]step{{request: "GET /me", answer: `{"planId":"<x>"}`}, ask("GET /plans/<x>")}, ""},
	} {
		var got []string
		for _, s := range suggestFor(t, parity.Options{}, c.steps...).Suggestions {
			got = append(got, s.Rule)
		}
		if strings.Join(got, "\n") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestMintsAreOfferedForAFieldThatARuleIgnores(t *testing.T) {
	r := suggestFor(t, options(t, "rules: [{path: $.ref, ignore: true}]"), step{request: "POST /quotes", answer: `{"ref":"<x>"}`}, step{request: "GET /quotes/<x>"})
	if len(r.Suggestions) != 1 || r.Suggestions[0].Under != parity.UnderRoutes {
		t.Errorf("got %v", r.Suggestions)
	}
}

func TestMintsAreFoundAmongMoreValuesThanAreKept(t *testing.T) {
	var all []string
	for i := range 5000 {
		answer := func(leg int) string { return fmt.Sprintf(`"status":200,"json":{"ref":"[uuid:%d%015d]"}`, leg, i) }
		all = append(all, pair{client: fmt.Sprint(i), route: "POST /quotes", prod: answer(0), test: answer(1)}.line())
		if i%50 == 0 {
			all = append(all, pair{client: fmt.Sprint(i), more: fmt.Sprintf(`,"request":{"url":"/x?quote=[uuid:%016d]"}`, i)}.line())
		}
	}
	checkEqual(t, "{match: POST /quotes, mints: [$.ref]}", run(t, parity.Options{Suggest: true}, all).Suggestions[0].Rule)
}

func TestReportsPutMintsUnderRoutes(t *testing.T) {
	r := suggestFor(t, parity.Options{}, step{request: "POST /quotes", answer: `{"ref":"<x>","requestId":"<y>"}`}, step{request: "GET /quotes/<x>"})
	for _, format := range []string{"text", "markdown", "html"} {
		for _, want := range []string{"{match: POST /quotes, mints: [$.ref]}", "comes back in the path of GET /quotes/{id}", "take effect on new traffic", "declared already"} {
			if !strings.Contains(rendered(t, format, r), want) {
				t.Errorf("%s lacks %q", format, want)
			}
		}
	}
	var text strings.Builder
	var config struct {
		Routes []struct {
			Match string
			Mints []string
		}
		Parity parity.Options
	}
	if err := report.Write(&text, "text", r); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal([]byte(text.String()), &config); err != nil {
		t.Fatal(err)
	}
	checkEqual(t, "[{POST /quotes [$.ref]}]", fmt.Sprint(config.Routes))
	checkEqual(t, []parity.Rule{{Route: "POST /quotes", Path: "$.requestId", Ignore: true}}, config.Parity.Rules)
}
