package proxy

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/capture"
)

func asTap(f *fixture) { f.tap = true }

var ofAPair = []string{"X-Darkfork-Pair: p-1", "X-Darkfork-Leg: test"}

func TestATapRecordsWhatNamesAPair(t *testing.T) {
	t.Parallel()
	f := newFixture(t, asTap, func(f *fixture) {
		f.options.ClientFrom, f.options.ForkWrites, f.options.Share = "body:who", false, "0%"
		f.options.Routes = []Route{{Match: "POST /quotes/{symbol}"}, {Match: "/health", Fork: new(false)}}
	})
	f.prod.says(`{"for":"K77"}`)
	equal(t, "the answer", f.ask("POST /quotes/ACME", `{"who":"K77"}`, ofAPair...).body, `{"for":"K77"}`)
	got := f.prod.got(t)
	equal(t, "the dependency gets", got.body+got.Header.Get("X-Darkfork-Pair")+got.Header.Get("X-Darkfork-Leg"), `{"who":"K77"}p-1test`)
	equal(t, "the call", f.pair().Get("[kind,pair,leg,service,route,request.json.who,response.json.for]").Raw,
		fmt.Sprintf(`["call","p-1","test","pricing","POST /quotes/{symbol}",%q,%[1]q]`, f.redactor.Client("K77")))

	f.ask("GET /a", "", append(ofAPair, "X-Darkfork-Recorded: 1")...)
	equal(t, "the caller's mark goes on", f.prod.got(t).Header.Get("X-Darkfork-Recorded"), "")
	f.ask("GET /a", "")
	f.ask("GET /a", "", ofAPair[0])
	f.ask("GET /health", "", ofAPair...)
	f.prod.says("data: 1\n\n", "Content-Type: text/event-stream")
	f.ask("GET /events", "", ofAPair...)
	f.stop()
	equal(t, "tally", f.options.Recorder.Tally(), capture.Tally{Seen: 6, NotForked: 5, Recorded: 1})
	equal(t, "a missing leg is warned of", f.log.has("no leg"), true)
	equal(t, "requests at the test path", len(f.test.arrivals), 0)
}

func TestATapSaysWhyACallHasNoAnswer(t *testing.T) {
	t.Parallel()
	f, large := newFixture(t, asTap, func(f *fixture) { f.maxBody = 10 }), strings.Repeat("x", 11)
	f.ask("POST /a", large, ofAPair...)
	equal(t, "a large request passes", f.prod.got(t).body, large)
	equal(t, "its call", f.pair().Get("response.error").Str, "too_large")
	f.prod.writes("not HTTP\r\n")
	equal(t, "the status", f.ask("GET /a", "", ofAPair...).StatusCode, http.StatusBadGateway)
	equal(t, "its call", f.pair().Get("response.error").Str, "broken")
}

func TestATapKeepsAWholeValueThatItsCallerHungUpOn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, asTap)
	f.prod.does(func(w http.ResponseWriter, in *http.Request) {
		fmt.Fprint(w, "[1]")
		w.(http.Flusher).Flush()
		<-in.Context().Done()
	})
	w := f.dial()
	w.start("GET /a", ofAPair...)
	must(io.ReadFull(w.head("GET").Body, make([]byte, 3)))
	_ = w.Close()
	equal(t, "the call", f.pair().Get("response.[status,json]").Raw, "[200,[1]]")
}

func TestBaggageNamesTheLegOnlyIfAskedTo(t *testing.T) {
	t.Parallel()
	sent := []string{"Baggage: a=%7e;p, darkfork.leg=control,b = 2", "Baggage: darkfork.pair=forged"}
	f := newFixture(t, func(f *fixture) { f.options.Baggage, f.options.ForkWrites = true, false })
	f.ask("GET /a", "", sent...)
	id := f.pair().Get("id").Str
	for _, o := range []*origin{f.prod, f.test} {
		equal(t, o.name, fmt.Sprint(o.got(t).Header["Baggage"]), "[a=%7e;p,b = 2,darkfork.pair="+id+",darkfork.leg="+o.name+"]")
	}
	f.ask("POST /a", "", sent[1])
	equal(t, "the baggage of what is not forked", len(f.prod.got(t).Header["Baggage"]), 0)

	f = newFixture(t)
	f.ask("GET /a", "", sent[0])
	equal(t, "by default", "Baggage: "+f.test.got(t).Header.Get("Baggage"), sent[0])
}
