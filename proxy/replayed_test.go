package proxy

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/internal/propagation"
	"github.com/darkfork/darkfork/proxy/internal/replayapi"
)

const withToken = replayapi.TokenHeader + ": t0ken"

func trusting(r *rig) { r.options.AdminToken = "t0ken" }

func noted(n replayapi.RequestInfo) string { return replayapi.ReplayHeader + ": " + n.String() }

func TestAReplayedRequestNamesItsPairAndPassesTheShare(t *testing.T) {
	t.Parallel()
	r := newRig(t, trusting, func(r *rig) { r.options.Share = "0%" })
	r.prod.says(`{"echo":"s3cr&t value"}`)
	note := noted(replayapi.RequestInfo{Template: "/by-name/{surname}?at={date}", Secrets: []string{"s3cr&t value"}})
	got := r.ask("GET /by-name/Wexlerby?at=today", "", withToken, note, replayapi.PairHeader+": p1", replayapi.ClientHeader+": C1007", replayapi.RunHeader+": nightly")
	equal(t, "the answer's pair", fmt.Sprint(got.Header[replayapi.PairHeader]), "[p1]")
	pair := r.pair()
	equal(t, "the pair", pair.Get("[id,source,run,route,client]").Raw, `["p1","replay","nightly","GET /by-name/{id}","`+r.redactor.Client("C1007")+`"]`)
	for _, value := range []string{"Wexlerby", "s3cr", "t0ken"} {
		equal(t, "the record has "+value, strings.Contains(pair.Raw, value), false)
	}
	equal(t, "production's stored answer names the pair", pair.Get("prod.headers.x-darkfork-pair").Exists(), false)
	for _, o := range []*origin{r.prod, r.test} {
		h := o.got(t).Header
		equal(t, "what "+o.name+" hears of it", h.Get(replayapi.TokenHeader)+h.Get(replayapi.ReplayHeader)+h.Get(replayapi.ClientHeader)+h.Get(replayapi.RunHeader)+h.Get(replayapi.PairHeader), "p1")
	}

	r.ask("GET /a", "", withToken, noted(replayapi.RequestInfo{}), "X-Client-Id: C1007")
	equal(t, "a replay that names no client", r.pair().Get("client").Str, "(unidentified)")
}

func TestANoteWithoutTheTokenMeansNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, trusting)
	for _, token := range []string{replayapi.TokenHeader + ": wrong", "X-No-Token: 1"} {
		got := r.ask("GET /a", "", token, noted(replayapi.RequestInfo{Template: "/b", ProdOnly: true}))
		equal(t, "the answer's pair", got.Header.Get(replayapi.PairHeader), "")
		equal(t, "its route, and no source", r.pair().Get("[route,source]").Raw, `["GET /a"]`)
	}
}

func TestAReplayHearsOfItsPairOnlyIfThereIsOne(t *testing.T) {
	t.Parallel()
	const ok = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n"
	for _, c := range []struct{ name, line, wire, want string }{
		{"after a 1xx", "GET /a", "HTTP/1.1 103 Early Hints\r\n\r\n" + ok + "\r\n", "200 [p1]"},
		{"production echoes it", "GET /a", ok + "X-Darkfork-Pair: p1\r\n\r\n", "200 [p1]"},
		{"production fails", "GET /a", "not HTTP\r\n\r\n", "502 [p1]"},
		{"production fails after a 1xx", "GET /a", "HTTP/1.1 103 Early Hints\r\n\r\n", "502 [p1]"},
		{"an event stream has no pair", "GET /a", ok + "Content-Type: text/event-stream\r\n\r\n", "200 []"},
		{"nor has a write under reads_only", "DELETE /a", ok + "\r\n", "200 []"},
		{"whatever production says", "DELETE /a", ok + "X-Darkfork-Pair: p1\r\n\r\n", "200 []"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, trusting, func(r *rig) { r.options.ForkWrites = false })
			r.prod.writes(c.wire)
			w := r.dial()
			got := w.ask(c.line, "", withToken, noted(replayapi.RequestInfo{}), replayapi.PairHeader+": p1")
			if got.StatusCode == http.StatusEarlyHints {
				got = w.reply(http.MethodGet)
			}
			equal(t, "the answer", fmt.Sprint(got.StatusCode, got.Header[replayapi.PairHeader]), c.want)
		})
	}
}

func TestAStepForProductionAloneIsServedAndNotRecorded(t *testing.T) {
	t.Parallel()
	r := newRig(t, trusting)
	got := r.ask("POST /login", "body", withToken, noted(replayapi.RequestInfo{ProdOnly: true}))
	equal(t, "the answer", got.body+got.Header.Get(replayapi.PairHeader), "prod")
	equal(t, "the pair that production hears of", r.prod.got(t).Header.Get(replayapi.PairHeader), "")
	r.stop()
	equal(t, "test legs and pairs", len(r.test.arrivals)+len(r.pairs), 0)
	equal(t, "not forked", r.options.Recorder.Tally().NotForked, 1)
}

func TestForkTakesAStepForProductionAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) {
		r.options.ForkWrites, r.options.MaxLegs = false, 1
		r.options.TestTimeout = time.Hour
	})
	r.test.hangs()
	r.ask("GET /takes-the-only-slot", "")
	r.prod.got(t)
	r.test.got(t)

	ctx, cancel := context.WithTimeout(t.Context(), patience) // the slot is taken for longer
	defer cancel()
	req := httptest.NewRequestWithContext(ctx, http.MethodPost, "/login", strings.NewReader("body"))
	req.Header.Set(replayapi.ReplayHeader, replayapi.RequestInfo{ProdOnly: true}.String())
	pair := must(r.proxy.Fork(req))
	equal(t, "the legs", fmt.Sprintf("%s %d%s", pair.Prod.Body, pair.Test.Status, pair.Test.Failure), "prod 0")
	got := r.prod.got(t)
	equal(t, "production gets the body, and hears of no pair", got.body+got.Header.Get(replayapi.PairHeader)+got.Header.Get(propagation.LegHeader), "body")

	req.Header["Connection"], req.Header["Upgrade"] = []string{"Upgrade"}, []string{"chat"}
	_, err := r.proxy.Fork(req)
	equal(t, "a stream", err, ErrNotForked)
	equal(t, "other requests sent", len(r.prod.arrivals)+len(r.test.arrivals), 0)
	close(r.test.release)
}

func TestAManifestIsStoredOnlyBesideTheToken(t *testing.T) {
	t.Parallel()
	const manifest = `{"plan":"p","shard":1,"shards":1,"clients":1,"due":["C1007"]}`
	r := newRig(t, trusting, func(r *rig) { r.options.ForkWrites = false })
	ask := func(body string, header ...string) string {
		got := r.ask("OPTIONS /", body, append(header, replayapi.ManifestHeader+": 1")...)
		return fmt.Sprint(got.StatusCode, got.Header[replayapi.ManifestHeader])
	}
	equal(t, "trying the token", ask("", withToken), "204 [1]")
	equal(t, "a run with no manifest", ask("", withToken, replayapi.RunHeader+": nightly"), "400 [1]")
	equal(t, "a cut manifest", ask(manifest[:20], withToken, replayapi.RunHeader+": nightly"), "400 [1]")
	equal(t, "manifests so far", len(r.manifests), 0)

	equal(t, "a manifest", ask(manifest, withToken, replayapi.RunHeader+": nightly"), "204 [1]")
	equal(t, "its record", take(t, r.manifests, "a manifest").Get("[run,source,due]").Raw, `["nightly","replay",["`+r.redactor.Client("C1007")+`"]]`)
	equal(t, "requests sent or counted", len(r.prod.arrivals)+len(r.test.arrivals)+int(r.options.Recorder.Tally().Seen), 0)

	for _, token := range []string{replayapi.TokenHeader + ": wrong", "X-No-Token: 1"} {
		equal(t, "production answers "+token, ask("", token), "200 []")
		h := r.prod.got(t).Header
		equal(t, "and hears nothing of it", h.Get(replayapi.TokenHeader)+h.Get(replayapi.ManifestHeader), "")
	}
	r.stop()
	equal(t, "other manifests", len(r.manifests), 0)

	late := httptest.NewRequest(http.MethodOptions, "/", strings.NewReader(manifest))
	late.Header = http.Header{replayapi.TokenHeader: {"t0ken"}, replayapi.ManifestHeader: {"1"}}
	answer := httptest.NewRecorder()
	r.proxy.ServeHTTP(answer, late)
	equal(t, "once the recorder is closed", answer.Code, http.StatusServiceUnavailable)
}

func TestWithNoTokenSetAnEmptyOneIsNotTrusted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	equal(t, "the answer", r.ask("OPTIONS /", "", replayapi.TokenHeader+":", replayapi.ManifestHeader+": 1").body, "prod")
}

func TestInspectorSaysWhatAProxyWouldDo(t *testing.T) {
	t.Parallel()
	routes := []Route{{Match: "POST /search", Read: new(true)}, {Match: "GET /health", Fork: new(false)}, {Match: "/clients/{client}"}}
	for _, c := range []struct {
		from, line, header, body string
		want                     Inspection
	}{
		{"", "GET /a", "X-Client-Id: C1", "", Inspection{"C1", true, true}},
		{"", "GET /a", "", "", Inspection{"", true, true}},
		{"", "GET /a", "Accept: text/event-stream", "", Inspection{"", true, false}},
		{"", "GET /health", "", "", Inspection{"", true, false}},
		{"route", "PUT /clients/C%202", "", "{}", Inspection{"C 2", false, false}},
		{"body:who.id", "POST /search", "", `{"who":{"id":12345678901234567890}}`, Inspection{"12345678901234567890", true, true}},
		{"query:cid", "GET http://shop.test/a?cid=C3", "", "", Inspection{"C3", true, true}},
	} {
		method, target, _ := strings.Cut(c.line, " ")
		req := httptest.NewRequest(method, target, strings.NewReader(c.body))
		if name, value, ok := strings.Cut(c.header, ": "); ok {
			req.Header.Set(name, value)
		}
		inspect := must(Inspector(Options{Routes: routes, ClientFrom: c.from}))
		equal(t, c.line+" by "+c.from, inspect(req, []byte(c.body)), c.want)
	}
	for _, bad := range []Options{{ClientFrom: "nowhere"}, {ClientFrom: "route"}, {Routes: []Route{{Match: "no path"}}}} {
		_, err := Inspector(bad)
		equal(t, fmt.Sprint(bad.ClientFrom, bad.Routes, " is refused"), err != nil, true)
	}
}
