package capture

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/klauspost/compress/gzip"
)

// densePair returns a pair of 400 KB whose record takes several MiB to make.
func densePair() *Pair {
	body := func(digit string) Leg { return okLeg(`{"password":[` + strings.Repeat(digit+",", 100_000) + `0]}`) }
	p := newPair(body("1"), body("2"))
	p.Client = "C10042"
	return p
}

func gzipLeg(text string) Leg {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(must(w.Write([]byte(text))), w.Close())
	return okLeg(b.String(), "Content-Encoding", "gzip")
}

// outcomes returns the route and each leg's status or error, of each pair in s.
func outcomes(t *testing.T, s *memorySink) (all []string) {
	for _, p := range s.records(t, "pair") {
		all = append(all, p.Get("[route,prod.status,prod.error,test.status,test.error]").Raw)
	}
	return all
}

func TestAPairWithNoRoomReachesTheLakeAsShed(t *testing.T) {
	bomb := gzipLeg(strings.Repeat("\x00", 4<<20))
	for name, c := range map[string]struct {
		maxHeld    int64
		prod, test Leg
	}{
		"to wait":    {100_000, okLeg(strings.Repeat("x", 100_000)), okLeg("")},
		"to inflate": {4 << 20, bomb, bomb},
		"to redact":  {4 << 20, densePair().Prod, densePair().Test},
	} {
		t.Run(name, func(t *testing.T) {
			var s memorySink
			r := newRecorder(t, Options{Sink: &s, MaxHeld: c.maxHeld})
			p := newPair(c.prod, c.test)
			p.Client, p.Route = "C10042", "GET /a"
			r.Record(p)
			closeRecorder(t, r)
			checkEqual(t, "the lake", strings.Join(outcomes(t, &s), " "), `["GET /a","shed","shed"]`)
			checkEqual(t, "its client", s.records(t, "pair")[0].Get("client").Str, r.encoder.Load().redactor.Client("C10042"))
			checkEqual(t, "counted", r.Shed(), 1)
		})
	}
}

func TestAShedPairKeepsOnlyItsRoute(t *testing.T) {
	var s memorySink
	r := newRecorder(t, Options{Sink: &s})
	for _, c := range []struct {
		url  string
		prod Leg
	}{{"/reports/7", okLeg("1")}, {"/reports/8?for=lindqvist", Leg{Failure: Shed}}, {"/users/lindqvist", Leg{Failure: Shed}}} {
		p := newPair(c.prod, okLeg(""))
		p.Request.URL = c.url
		if c.prod.Failure == Shed {
			p.Request.Header, p.Test = map[string][]string{"X-For": {"lindqvist"}}, okLeg("lindqvist")
		}
		checkEqual(t, "the error", errors.Join(r.Submit(t.Context(), p), r.Flush(t.Context())), nil)
	}
	closeRecorder(t, r)
	checkEqual(t, "the lake", strings.Join(outcomes(t, &s), " "),
		`["GET /reports/{id}",200,200] ["GET /reports/{id}","shed","shed"] ["GET /users/{id}","shed","shed"]`)
	checkEqual(t, "the name is stored", bytes.Contains(s.lines, []byte("lindq")), false)
}

func TestAPairThatOutgrowsSmallWorkIsStoredWhole(t *testing.T) {
	var s memorySink
	r := newRecorder(t, Options{Sink: &s})
	r.Record(densePair())
	closeRecorder(t, r)
	checkEqual(t, "its values", s.records(t, "pair")[0].Get("test.json.password.#").Int(), 100_001)
}

func TestASubmittedPairIsNeverShed(t *testing.T) {
	var s memorySink
	r := newRecorder(t, Options{Sink: &s, MaxHeld: 1})
	checkEqual(t, "the error", errors.Join(r.Submit(t.Context(), densePair()), r.Flush(t.Context())), nil)
	closeRecorder(t, r)
	checkEqual(t, "the lake", strings.Join(outcomes(t, &s), " "), `["GET /a",200,200]`)
}

func TestLargePairsBehindAStalledSinkLeaveRoomForSmallOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const maxHeld, large, small = 32 << 20, 30, 200
		s := memorySink{stall: make(chan struct{})}
		r := newRecorder(t, Options{Sink: &s, MaxHeld: maxHeld})
		body := append(make([]byte, 0, 2<<20), "["+strings.Repeat("1,", batchBytes/2)+"1]"...)
		for i := range large + small {
			p := newPair(okLeg("1"), okLeg("2"))
			if i < large {
				p.Route, p.Prod.Body = "GET /large", body
			}
			r.Record(p)
			synctest.Wait()
			if held := r.budget.Held(); held > maxHeld/2 {
				t.Fatalf("%d bytes are held", held)
			}
		}
		close(s.stall)
		closeRecorder(t, r)
		all := strings.Join(outcomes(t, &s), " ")
		checkEqual(t, "small pairs", strings.Count(all, `["GET /a",200,200]`), small)
		// Six fit in the queue, and one is being written.
		checkEqual(t, "large pairs", strings.Count(all, `["GET /large",200,200]`), 7)
		checkEqual(t, "shed pairs", strings.Count(all, `["GET /large","shed","shed"]`), large-7)
	})
}
