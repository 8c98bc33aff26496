package proxy

import (
	"fmt"
	"strings"
	"testing"
)

func TestLegsPastTheBoundAreShed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.MaxLegs = 2 })
	f.test.hangs()
	for range 2 {
		f.ask("GET /a", "")
		f.test.got(t)
	}
	equal(t, "the answer", f.ask("GET /a", "").body, "prod")
	equal(t, "the third pair", f.outcome(), "200 shed")
	eventually(t, "it is logged", func() bool { return f.log.has("shedding") })
	close(f.test.release)
	f.awaitCounted(3)
	f.ask("GET /a", "")
	for range 3 {
		equal(t, "the others", f.outcome(), "200 200")
	}
}

func TestBytesPastTheBoundAreShed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.MaxHeld = 400_000 })
	body := strings.Repeat("x", 100_000)
	f.test.hangs()
	f.ask("POST /a", body)
	f.test.got(t)
	f.prod.got(t)

	f.ask("POST /a", body)
	equal(t, "production got it all", f.prod.got(t).body, body)
	equal(t, "a request with no room", f.outcome(), "shed shed")

	f.prod.says(body)
	equal(t, "the client got it all", f.ask("GET /a", "").body, body)
	close(f.test.release)
	outcomes := f.outcome() + "," + f.outcome()
	equal(t, "an answer with no room is among "+outcomes, strings.Contains(outcomes, "shed shed"), true)
	equal(t, "pairs counted as shed", f.options.Recorder.Shed(), int64(1+strings.Count(outcomes, "shed shed")))
	eventually(t, "all is released", func() bool { return f.options.Recorder.Budget().Held() == 0 })
}

func TestAPairThatLosesItsRequestKeepsItsClient(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.MaxHeld, f.maxBody, f.options.ClientFrom = 400_000, 500_000, "body:id" })
	for size, failure := range map[int]string{300_000: "shed", 600_000: "too_large"} {
		f.ask("POST /a", `{"id":"C1","data":"`+strings.Repeat("x", size)+`"}`)
		equal(t, "the pair", f.pair().Get("[client,test.error]").Raw, fmt.Sprintf("[%q,%q]", f.redactor.Client("C1"), failure))
	}
}

func TestBodiesOverTheLimitStillStream(t *testing.T) {
	t.Parallel()
	const limit = 10_000
	f := newFixture(t, func(f *fixture) { f.maxBody = limit })
	fits, over := strings.Repeat("x", limit), strings.Repeat("x", limit+1)

	f.ask("POST /a", fits)
	equal(t, "a request at the limit", f.outcome(), "200 200")
	f.prod.got(t)
	f.test.got(t)

	f.ask("POST /a", over)
	w := f.dial()
	w.start("POST /a", "Transfer-Encoding: chunked")
	w.send(fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(over), over))
	w.reply("POST")
	for range 2 {
		equal(t, "production's request", f.prod.got(t).body, over)
		equal(t, "a request over it", f.outcome(), "200 too_large")
	}
	equal(t, "requests at the test path", len(f.test.arrivals), 0)

	f.prod.says(over)
	equal(t, "the client's answer", f.ask("GET /a", "").body, over)
	equal(t, "an answer over it", f.outcome(), "too_large too_large")

	bomb := gzipped(strings.Repeat(over, 100))
	f.prod.says(bomb, "Content-Encoding: gzip")
	equal(t, "the client's answer", f.ask("GET /a", "").body, bomb)
	equal(t, "an answer that inflates past it", f.outcome(), "too_large too_large")
}

func TestJSONNestedWithoutEndIsServedAndRecorded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.ClientFrom = "body:$..id" })
	deep := strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)
	f.prod.says(deep)
	equal(t, "the answer", f.ask("POST /a", deep).body, deep)
	equal(t, "the pair", f.pair().Get("[prod.size,test.text]").Raw, `[200000,"test"]`)
}

// The connections are in memory, where no socket's buffer takes what a client does not read.
func TestClientsThatStallCannotHoldAllTheRoom(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", 100_000)
	for name, stall := range map[string]func(*wire){
		"they stop reading": func(w *wire) { w.start("GET /a", ofAPair...) },
		"they stop sending": func(w *wire) {
			w.start("POST /a", append(ofAPair, fmt.Sprint("Content-Length: ", 2*len(large)))...)
			w.send(large)
		},
	} {
		for _, tap := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", tap ", tap), func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, inMemory, func(f *fixture) { f.tap, f.options.MaxHeld = tap, 2_000_000 })
				f.prod.says(large)
				f.test.says(large)
				var stalled []*wire
				defer func() {
					for _, w := range stalled {
						w.Close()
					}
				}()
				eventually(t, "room is made, and a later request is recorded whole", func() bool {
					if !f.log.has("slow to send or to read") {
						stalled = append(stalled, f.dial())
						stall(stalled[len(stalled)-1])
					}
					equal(t, "a later answer", f.ask("GET /later", "", ofAPair...).body, large)
					record := f.pair()
					return f.log.has("slow to send or to read") && record.Get("route").Str == "GET /later" && !strings.Contains(record.Raw, `"error"`)
				})
				equal(t, "the log blames the test path", f.log.has("test path is slow"), false)
				if name == "they stop reading" {
					for _, w := range stalled {
						equal(t, "the answer of one that reads on", w.reply("GET").body, large)
					}
				}
			})
		}
	}
}

func TestNothingIsHeldForAClientOutsideTheShare(t *testing.T) {
	t.Parallel()
	f := newMetering(t, func(f *fixture) { f.options.Share, f.options.ClientFrom = "0.001%", "body:who" })
	f.prod.hangs()
	w := f.dial()
	w.start("POST /a", "Content-Length: 7")
	w.send("who=kim")
	f.prod.got(t)
	eventually(t, "its bytes are released", func() bool { return f.options.Recorder.Budget().Held() == 0 })
	close(f.prod.release)
	equal(t, "the answer", w.reply("POST").body, "late")
	f.awaitCounted(1)
	equal(t, "failures", f.series("darkfork.leg.failures"), "")
}
