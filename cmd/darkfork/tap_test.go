//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/firehosetest"
)

func TestCallsJoinTheirPairByBaggage(t *testing.T) {
	t.Parallel()
	dependency := startServer(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"for":"C1007","email":"mara@example.com"}`)
	})
	// The proxy's top-level keys must not stop the tap from recording.
	dir, shared := t.TempDir(), "baggage: true\ntap: {to: '"+dependency+"', service: pricing}\n"
	tap := startCommand(t, "tap", dir, shared+"share: 0%\nroutes: [{match: '/{all...}', fork: false}]\ntls: {cert: none.pem}\n")
	legs := twinLegs(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, tap.get("/clients/C1007/prices", "Baggage: "+r.Header.Get("Baggage")))
	})
	s := startSidecar(t, dir, shared+legs)
	s.get("/portfolio", "X-Client-Id: C1007")
	s.stop()
	tap.awaitMetric(`darkfork_requests_total{outcome="recorded"} 2`)
	tap.stop()

	stored := s.lakeText()
	pair := gjson.Get(stored, `..#(kind=="pair")`)
	want := fmt.Sprintf(`[%s,"pricing","/clients/%s/prices"]`, pair.Get("id").Raw, pair.Get("client").Str)
	for _, leg := range []string{"prod", "test"} {
		if got := gjson.Get(stored, `..#(leg=="`+leg+`").[pair,service,request.url]`).Raw; got != want {
			t.Errorf("%s's call is %s, want %s", leg, got, want)
		}
	}
	if strings.Contains(stored, "C1007") || strings.Contains(stored, "mara") || gjson.Get(stored, `..#(counts=="calls")#|#(final==true).recorded`).Int() != 2 {
		t.Errorf("the lake has personal data, or no final tally of calls:\n%s", stored)
	}
}

func TestABigCallTravelsInParts(t *testing.T) {
	t.Parallel()
	f := newFirehoseFixture(t, firehosetest.Faults{})
	random, text := rand.New(rand.NewPCG(1, 2)), make([]byte, 3<<19)
	for i := range text {
		text[i] = "abcdefgh "[random.IntN(9)]
	}
	dependency := startServer(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `["%s",7]`, text) })
	tap := startCommand(t, "tap", f.dir, "firehose: "+firehosetest.Stream+"\nredact: {readable: [$]}\ntap: {to: '"+dependency+"'}\n", f.env...)
	tap.get("/big", "X-Darkfork-Pair: p", "X-Darkfork-Leg: test")
	tap.stop()

	var last []string
	var mu sync.Mutex
	err := lake.FromReader("stream", strings.NewReader(f.Delivered())).Read(t.Context(), func(b lake.Batch) {
		mu.Lock()
		defer mu.Unlock()
		for _, r := range b.Records {
			if r.Call != nil {
				last = append(last, gjson.Get(r.Call.Response.JSON, "1").Raw)
			}
		}
	})
	if err != nil || fmt.Sprint(last) != "[7]" || !strings.Contains(f.Delivered(), `"kind":"part"`) {
		t.Errorf("the calls end in %v (%v), from %+v", last, err, f.Stats())
	}
}
