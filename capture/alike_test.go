package capture

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func TestAPlayedWriteSaysHowItsHiddenValuesDiffer(t *testing.T) {
	r := newRecorder(t, Options{Sink: &memorySink{}, OfCalls: true})
	defer closeRecorder(t, r)
	form := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	for _, c := range []struct {
		why, prod, test string
		header          http.Header
		want            string
	}{
		{"one number", `{"x":4000}`, `{"x":4000.0}`, nil, `["equal"]`},
		{"two numbers", `{"x":4000}`, `{"x":5000.0}`, nil, `[]`},
		{"a number and its string", `{"x":4000}`, `{"x":"4000"}`, nil, `[]`},
		{"the time of the call", `{"x":1798192800.25}`, `{"x":1798192801.5}`, nil, `["clock"]`},
		{"another time", `{"x":1798192800.25}`, `{"x":1798196400.25}`, nil, `[]`},
		{"a text in a form", `note=Lindqvist+121`, `note=Lindqvist+9001`, form, `["parts"]`},
		{"an amount is no id", `{"amount":121}`, `{"amount":9001}`, nil, `[]`},
		{"nothing is said of a personal value", `{"email":"a121@example.com"}`, `{"email":"a9001@example.com"}`, nil, `[]`},
		{"nor of a long body", `"` + strings.Repeat("a ", maxAlikeBody) + `1"`, `"a 2"`, nil, ``},
	} {
		line := string(r.encoder.Load().appendCall(nil, &Call{
			ID: "1", Time: time.Unix(1798192800, 0), Pair: testPairID, Leg: "test", Playback: Played, Write: true, Response: Leg{Status: 200},
			Request: Request{"POST", "/charges", c.header, []byte(c.test)}, PlayedFor: &PlayedFor{Request: Request{"POST", "/charges", c.header, []byte(c.prod)}},
		}))
		checkEqual(t, c.why, gjson.Get(must(ParseRecord(line)).Call.Alike, "#.how").Raw, c.want)
		checkEqual(t, c.why+": a value is readable", strings.Contains(line, "Lindqvist") || strings.Contains(line, "example.com"), false)
	}
}

func TestAPlayedReadWithOtherIDsHasProductionsRequestRedactedForItsClient(t *testing.T) {
	r := newRecorder(t, Options{Sink: &memorySink{}, OfCalls: true})
	defer closeRecorder(t, r)
	record := func(ids ...string) *RecordCall {
		return must(ParseRecord(string(r.encoder.Load().appendCall(nil, &Call{
			ID: "1", Time: time.Unix(1798192800, 0), Pair: testPairID, Leg: "test", Playback: Played, Response: Leg{Status: 200},
			Request:   Request{Method: "GET", URL: "/shops/orders/9001?sig=b2"},
			PlayedFor: &PlayedFor{Request{Method: "GET", URL: "/shops/orders/121?sig=a1"}, "shops", ids},
		})))).Call
	}
	checkEqual(t, "with the same ids", record().PlayedFor, "")
	c := record("121")
	checkEqual(t, "the client is hidden", strings.HasPrefix(gjson.Get(c.PlayedFor, "url").Str, "/[client:"), true)
	checkEqual(t, "only the id counts", gjson.Get(c.Alike, "#.how").Raw, `["no_id","parts","no_id"]`)
}
