package proxy

import (
	"fmt"
	"strings"
	"testing"
)

func TestLegsPastTheBoundAreShed(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.options.MaxLegs = 2 })
	r.test.hangs()
	for range 2 {
		r.ask("GET /a", "")
		r.test.got(t)
	}
	equal(t, "the answer", r.ask("GET /a", "").body, "prod")
	equal(t, "the third pair", r.outcome(), "200 shed")
	eventually(t, "it is logged", func() bool { return r.log.has("shedding") })
	close(r.test.release)
	r.settle(3)
	r.ask("GET /a", "")
	for range 3 {
		equal(t, "the others", r.outcome(), "200 200")
	}
}

func TestBytesPastTheBoundAreShed(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.options.MaxHeld = 150_000 })
	body := strings.Repeat("x", 100_000)
	r.test.hangs()
	r.ask("POST /a", body)
	r.test.got(t)
	r.prod.got(t)

	r.ask("POST /a", body)
	equal(t, "production got it all", r.prod.got(t).body, body)
	equal(t, "a request with no room", r.outcome(), "200 shed")

	r.prod.says(body)
	equal(t, "the client got it all", r.ask("GET /a", "").body, body)
	close(r.test.release)
	outcomes := r.outcome() + "," + r.outcome()
	equal(t, "an answer with no room is among "+outcomes, strings.Contains(outcomes, "shed shed"), true)
}

func TestBodiesOverTheLimitStillStream(t *testing.T) {
	t.Parallel()
	const limit = 10_000
	r := newRig(t, func(r *rig) { r.maxBody = limit })
	fits, over := strings.Repeat("x", limit), strings.Repeat("x", limit+1)

	r.ask("POST /a", fits)
	equal(t, "a request at the limit", r.outcome(), "200 200")
	r.prod.got(t)
	r.test.got(t)

	r.ask("POST /a", over)
	w := r.dial()
	w.start("POST /a", "Transfer-Encoding: chunked")
	w.send(fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(over), over))
	w.reply("POST")
	for range 2 {
		equal(t, "production's request", r.prod.got(t).body, over)
		equal(t, "a request over it", r.outcome(), "200 too_large")
	}
	equal(t, "requests at the test path", len(r.test.arrivals), 0)

	r.prod.says(over)
	equal(t, "the client's answer", r.ask("GET /a", "").body, over)
	equal(t, "an answer over it", r.outcome(), "too_large too_large")

	bomb := gzipped(strings.Repeat(over, 100))
	r.prod.says(bomb, "Content-Encoding: gzip")
	equal(t, "the client's answer", r.ask("GET /a", "").body, bomb)
	equal(t, "an answer that inflates past it", r.outcome(), "too_large too_large")
}

func TestJSONNestedWithoutEndIsServedAndRecorded(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.options.ClientFrom = "body:$..id" })
	deep := strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)
	r.prod.says(deep)
	equal(t, "the answer", r.ask("POST /a", deep).body, deep)
	equal(t, "the pair", r.pair().Get("[prod.size,test.text]").Raw, `[200000,"test"]`)
}
