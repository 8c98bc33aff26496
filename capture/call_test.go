package capture

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
)

func TestCallsAreWrittenAsVersion1(t *testing.T) {
	r := newRecorder(t, Options{Sink: &memorySink{}, OfCalls: true, Run: "not-of-calls"})
	defer closeRecorder(t, r)
	at := time.Date(2026, 12, 25, 10, 0, 0, 123456789, time.UTC)
	r.tallies.process, r.tallies.started = "process-1", at.Add(-time.Hour)
	header := http.Header{"X-Darkfork-Leg": {"test"}, "Baggage": {"a=1,darkfork.leg=test"}, "Connection": {"close"}}
	var got []byte
	for _, c := range []Call{
		{ID: "json", Leg: "prod", Client: "C10042", Request: Request{"GET", "/prices/7?for=C10042", header, nil}, Response: gzippedLeg(`{"price":100.00}`)},
		{ID: "timeout", Leg: "test", Route: "POST /quotes", Request: Request{"POST", "/quotes", nil, []byte(`{"email":"a@example.com"}`)}, Response: Leg{Failure: Timeout}},
		{ID: "unread", Leg: "control", Request: Request{"POST", "/quotes", nil, []byte(`{"a`)}, RequestCut: true, Response: Leg{Status: 503}, ResponseCut: true},
	} {
		c.Time, c.Pair, c.Service, c.Response.Duration = at, testPairID, "pricing", 12300*time.Microsecond
		got = r.encoder.Load().appendCall(got, &c)
	}
	got = r.tallies.appendTally(got, "tally", at, Tally{Seen: 5, NotForked: 1, Recorded: 3, Dropped: 1}, true)
	checkGolden(t, "testdata/written-calls-v1.ndjson", got)

	for line := range strings.Lines(string(got)) {
		if record, err := ParseRecord(line); err != nil || record.Call == nil && !record.OfCalls {
			t.Errorf("not read back (%v): %s", err, line)
		}
	}
}

func TestCallsAndControlLegsAreRead(t *testing.T) {
	read := func(members string) Record {
		return must(ParseRecord(`{"v":1,"id":"1","time":"2026-12-25T10:00:00Z",` + members + `}`))
	}
	r := read(`"kind":"call","pair":7,"leg":"test","service":"s","key":"k","request":{"method":"GET","url":"/p/12?q"},"response":{"status":200,"ms":1.5,"json":[1]}`)
	if diff := cmp.Diff(&RecordCall{Pair: "7", Leg: "test", Service: "s", Response: RecordLeg{Status: 200, MS: 1.5, JSON: "[1]"}}, r.Call); diff != "" {
		t.Error(diff)
	}
	checkEqual(t, "a missing route is made from the request", r.Route+" "+r.Key, "GET /p/{id} k")
	checkEqual(t, "a failure keeps its time", read(`"kind":"call","pair":"p","response":{"error":"timeout","ms":9}`).Call.Response, RecordLeg{Error: Timeout, MS: 9})
	for _, broken := range []string{`"response":{"status":200}`, `"pair":"p"`, `"pair":"p","response":{"status":200,"same":true}`} {
		checkEqual(t, "the call of "+broken, read(`"kind":"call",`+broken).Call, nil)
	}
	checkEqual(t, "a tally of pairs is of calls", read(`"kind":"tally","seen":1`).OfCalls, false)

	const pair = `"kind":"pair","prod":{"status":200,"json":1},"test":{"status":200}`
	checkEqual(t, "a control", *read(pair + `,"control":{"status":200,"ms":2,"same":true}`).Control, RecordLeg{Status: 200, MS: 2, JSON: "1"})
	checkEqual(t, "a control that cannot be read", read(pair+`,"control":{}`).Control, nil)
	checkEqual(t, "no control", read(pair).Control, nil)
}

func TestObviousClientsAreRedactedWhetherOrNotOneIsKnown(t *testing.T) {
	r := newRecorder(t, Options{Sink: &memorySink{}, OfCalls: true})
	defer closeRecorder(t, r)
	for _, c := range []struct{ route, url, body, answer, want string }{
		{"", "/Customers/K77/orders/5", "", `{"ref":"for K77"}`, `["/Customers/client/orders/digits",{"ref":"text"}]`},
		{"", "/users/mara", "", `["mara"]`, `["/users/client",["client"]]`},
		{"", "/clients/K77/accounts/A%2D9", "", `["A-9","K77"]`, `["/clients/client/accounts/client",["client","client"]]`},
		{"", "/p?customer_id=K77&userIds=42&client_version=3", "", `{"id":42,"total":42}`, `["/p?customer_id=client\u0026userIds=client\u0026client_version=3",{"id":"client","total":42}]`},
		{"", "/p", `{"clientId":1042,"member":{"id":"K77"},"sku":"S1"}`, `"K77"`, `["/p",{"clientId":"client","member":{"id":"client"},"sku":"word"},"client"]`},
		{"", "/p", `{"variables":{"input":{"clientId":"K77"}}}`, `"K77"`, `["/p",{"variables":{"input":{"clientId":"client"}}},"client"]`},
		{"", "/p", `<s:Get><s:CustomerId> K77 </s:CustomerId><account id='A-9'/>S1</s:Get>`, `["K77","A-9","S1"]`,
			`["/p","<s:Get><s:CustomerId> client </s:CustomerId><account id='client'/>word</s:Get>",["client","client","word"]]`},
		{"", "/p", `userid=K77`, `"K77"`, `["/p","userid=client","client"]`},
		{"", "/users/search?q=x", "", `{"search":1}`, `["/users/search?q=word",{"search":1}]`},
		{"GET /users/top", "/users/top", "", `{"top":1}`, `["/users/top",{"top":1}]`},
	} {
		var stored [2]string
		for i, known := range []string{"", "K77"} {
			header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
			line := r.encoder.Load().appendCall(nil, &Call{Pair: testPairID, Client: known, Route: c.route, Request: Request{"GET", c.url, header, []byte(c.body)}, Response: okLeg(c.answer)})
			stored[i] = gjson.GetBytes(line, "[request.url,request.json,request.text,response.json]").Raw
		}
		checkEqual(t, c.url+c.body, tokenPattern.ReplaceAllString(stored[0], "$1"), c.want)
		checkEqual(t, "with the client known", stored[1], stored[0])
	}
}

func TestAChosenPairIsRedacted(t *testing.T) {
	r := newRecorder(t, Options{Sink: &memorySink{}, OfCalls: true})
	defer closeRecorder(t, r)
	const replayed = "4111111111111111abcdef0123456789"
	for pair, want := range map[string]string{testPairID: testPairID, replayed: replayed, "pair-7": "pair-7", "078-05-1120": "ssn", "4111111111111111": "card", "K77": "client"} {
		got := gjson.GetBytes(r.encoder.Load().appendCall(nil, &Call{Pair: pair, Client: "K77", Response: okLeg("")}), "pair").Str
		checkEqual(t, pair, tokenPattern.ReplaceAllString(got, "$1"), want)
	}
}
