package proxy

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/capture"
)

func asTap(r *rig) { r.tap = true }

var ofAPair = []string{"X-Darkfork-Pair: p-1", "X-Darkfork-Leg: test"}

func TestATapRecordsWhatNamesAPair(t *testing.T) {
	t.Parallel()
	r := newRig(t, asTap, func(r *rig) {
		r.options.ClientFrom, r.options.ForkWrites, r.options.Share = "body:who", false, "0%"
		r.options.Routes = []Route{{Match: "POST /quotes/{symbol}"}, {Match: "/health", Fork: new(false)}}
	})
	r.prod.says(`{"for":"K77"}`)
	equal(t, "the answer", r.ask("POST /quotes/ACME", `{"who":"K77"}`, ofAPair...).body, `{"for":"K77"}`)
	got := r.prod.got(t)
	equal(t, "the dependency gets", got.body+got.Header.Get("X-Darkfork-Pair")+got.Header.Get("X-Darkfork-Leg"), `{"who":"K77"}p-1test`)
	equal(t, "the call", r.pair().Get("[kind,pair,leg,service,route,request.json.who,response.json.for]").Raw,
		fmt.Sprintf(`["call","p-1","test","pricing","POST /quotes/{symbol}",%q,%[1]q]`, r.redactor.Client("K77")))

	r.ask("GET /a", "", append(ofAPair, "X-Darkfork-Recorded: 1")...)
	equal(t, "the caller's mark goes on", r.prod.got(t).Header.Get("X-Darkfork-Recorded"), "")
	r.ask("GET /a", "")
	r.ask("GET /a", "", ofAPair[0])
	r.ask("GET /health", "", ofAPair...)
	r.prod.says("data: 1\n\n", "Content-Type: text/event-stream")
	r.ask("GET /events", "", ofAPair...)
	r.stop()
	equal(t, "tally", r.options.Recorder.Tally(), capture.Tally{Seen: 6, NotForked: 5, Recorded: 1})
	equal(t, "a missing leg is warned of", r.log.has("no leg"), true)
	equal(t, "requests at the test path", len(r.test.arrivals), 0)
}

func TestATapSaysWhyACallHasNoAnswer(t *testing.T) {
	t.Parallel()
	r, large := newRig(t, asTap, func(r *rig) { r.maxBody = 10 }), strings.Repeat("x", 11)
	r.ask("POST /a", large, ofAPair...)
	equal(t, "a large request passes", r.prod.got(t).body, large)
	equal(t, "its call", r.pair().Get("response.error").Str, "too_large")
	r.prod.writes("not HTTP\r\n")
	equal(t, "the status", r.ask("GET /a", "", ofAPair...).StatusCode, http.StatusBadGateway)
	equal(t, "its call", r.pair().Get("response.error").Str, "broken")
}

func TestATapKeepsAWholeValueThatItsCallerHungUpOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, asTap)
	r.prod.does(func(w http.ResponseWriter, in *http.Request) {
		fmt.Fprint(w, "[1]")
		w.(http.Flusher).Flush()
		<-in.Context().Done()
	})
	w := r.dial()
	w.start("GET /a", ofAPair...)
	must(io.ReadFull(w.head("GET").Body, make([]byte, 3)))
	_ = w.Close()
	equal(t, "the call", r.pair().Get("response.[status,json]").Raw, "[200,[1]]")
}

func TestBaggageNamesTheLegOnlyIfAskedTo(t *testing.T) {
	t.Parallel()
	sent := []string{"Baggage: a=%7e;p, darkfork.leg=control,b = 2", "Baggage: darkfork.pair=forged"}
	r := newRig(t, func(r *rig) { r.options.Baggage, r.options.ForkWrites = true, false })
	r.ask("GET /a", "", sent...)
	id := r.pair().Get("id").Str
	for _, o := range []*origin{r.prod, r.test} {
		equal(t, o.name, fmt.Sprint(o.got(t).Header["Baggage"]), "[a=%7e;p,b = 2,darkfork.pair="+id+",darkfork.leg="+o.name+"]")
	}
	r.ask("POST /a", "", sent[1])
	equal(t, "the baggage of what is not forked", len(r.prod.got(t).Header["Baggage"]), 0)

	r = newRig(t)
	r.ask("GET /a", "", sent[0])
	equal(t, "by default", "Baggage: "+r.test.got(t).Header.Get("Baggage"), sent[0])
}
