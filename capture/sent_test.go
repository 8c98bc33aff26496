package capture

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/redact"
)

func TestALegStoresOnlyWhatWasChangedForIt(t *testing.T) {
	const to = "http://10.0.0.5:8000"
	header := http.Header{"Host": {"shop.example"}, "Accept": {"text/csv"}, "Cookie": {"sid=one"}, "Content-Type": {"application/json"}}
	with := func(name string, values ...string) http.Header { return withHeader(header.Clone(), name, values) }
	for _, c := range []struct {
		why     string
		options redact.Options
		sent    Sent
		want    string
	}{
		{"usually that is nothing", redact.Options{}, Sent{To: to, URL: "/find?who=mara", Header: header}, `{"to":"` + to + `"}`},
		{"a setting may change nothing", redact.Options{}, Sent{Settings: map[string]string{"Accept": "text/csv", "X-Absent": ""}}, `{}`},
		{"a URL's credentials are dropped, and a key in its path is hidden, whatever is readable", redact.Options{Readable: []string{"$"}},
			Sent{To: "https://me:hush@next.example/v2/k3Y9fQ2xLm/?key=hush"}, `{"to":"https://next.example/v2/[secret]"}`},
		{"a pattern covers addresses", redact.Options{Patterns: []string{`\.corp`}},
			Sent{To: "http://a.corp", Settings: map[string]string{"Host": "b.corp"}}, `{"sent":{"headers":{"host":["[secret]"]}}}`},
		{"any setting may be a credential, whatever is readable", redact.Options{Readable: []string{"$", "x-env"}},
			Sent{Settings: map[string]string{"X-Gate": "hush", "X-Door": "123", "X-Env": "blue", "X-Api-Version": "3", "Host": "next.example", "Accept": ""}},
			`{"sent":{"headers":{"accept":[],"host":["next.example"],"x-api-version":["3"],"x-door":["[secret]"],"x-env":["blue"],"x-gate":["[secret]"]}}}`},
		{"a named leg gets the client's Host in another header", redact.Options{Readable: []string{"$"}},
			Sent{ForwardsHost: true}, `{"sent":{"headers":{"host":[],"x-forwarded-host":["shop.example"]}}}`},
		{"a translated session is hidden", redact.Options{}, Sent{Header: with("Cookie", "sid=two")}, `{"sent":{"headers":{"cookie":["sid=[secret]"]}}}`},
		{"a translation may drop a header", redact.Options{}, Sent{Header: with("Cookie")}, `{"sent":{"headers":{"cookie":[]}}}`},
		{"a hidden value stays so where it is moved", redact.Options{}, Sent{URL: "/v2/mara?type=mara&status=open"},
			`{"sent":{"url":"/v2/[word]?type=[word]\u0026status=open"}}`},
		{"so does one that stands for it", redact.Options{}, Sent{URL: "/find?type=ida"}, `{"sent":{"url":"/find?type=[word]"}}`},
		{"a translated body is redacted", redact.Options{}, Sent{Body: []byte(`{"email":"a@example.com","total":2.5}`)}, `{"sent":{"json":{"email":"[email]","total":2.5}}}`},
		{"what an answer shows to be personal is hidden in it too", redact.Options{Readable: []string{"$"}}, Sent{Body: []byte(`{"note":"for Lindqvist"}`)},
			`{"sent":{"json":{"note":"for [name]"}}}`},
		{"a large one is not stored twice", redact.Options{}, Sent{Body: []byte(strings.Repeat(" ", MaxSentBody+1))}, `{"sent":{"unread":true}}`},
	} {
		c.options.Key = []byte("0123456789abcdef")
		e := encoder{redactor: must(redact.New(c.options)), maxBody: 1 << 20}
		p := Pair{
			Request: Request{"POST", "/find?who=mara", header, []byte(`{"total":1.5}`)}, Minted: []Minted{{Prod: "mara", Test: "ida"}},
			Prod: okLeg(`{"surname":"Lindqvist","note":"hush two"}`), Test: okLeg(`{"note":"hush two"}`),
		}
		const others = "[request,prod,test.json,differ]"
		before := gjson.GetBytes(e.appendPair(nil, &p), others).Raw
		p.Sent[1] = &c.sent
		line := e.appendPair(nil, &p)
		checkEqual(t, c.why, tokenPattern.ReplaceAllString(gjson.GetBytes(line, "test.{to,sent}").Raw, "[$1]"), c.want)
		checkEqual(t, c.why+": the rest of the record", gjson.GetBytes(line, others).Raw, before)
	}
}

func BenchmarkAPairWithItsAddresses(b *testing.B) {
	e := encoder{redactor: must(redact.New(redact.Options{Key: []byte("0123456789abcdef")})), maxBody: 1 << 20}
	for name, sent := range map[string][3]*Sent{"without": {}, "with": {{To: "http://10.0.0.5:8000"}, {To: "http://10.0.0.6:8000"}}} {
		b.Run(name, func(b *testing.B) {
			p := newPair(okLeg(`{"total":100.00,"email":"a@example.com"}`), okLeg(`{"total":106.00,"email":"a@example.com"}`))
			p.Sent = sent
			var line []byte
			for b.Loop() {
				line = e.appendPair(line[:0], p)
			}
		})
	}
}
