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

func withAdminToken(f *fixture) { f.options.AdminToken = "t0ken" }

func replayHeader(n replayapi.RequestInfo) string { return replayapi.ReplayHeader + ": " + n.String() }

func TestAReplayedRequestNamesItsPairAndPassesTheShare(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withAdminToken, func(f *fixture) { f.options.Share = "0%" })
	f.prod.says(`{"echo":"s3cr&t value"}`)
	note := replayHeader(replayapi.RequestInfo{Template: "/by-name/{surname}?at={date}", Secrets: []string{"s3cr&t value"}})
	got := f.ask("GET /by-name/Wexlerby?at=today", "", withToken, note, replayapi.PairHeader+": p1", replayapi.ClientHeader+": C1007", replayapi.RunHeader+": nightly")
	equal(t, "the answer's pair", fmt.Sprint(got.Header[replayapi.PairHeader]), "[p1]")
	pair := f.pair()
	equal(t, "the pair", pair.Get("[id,source,run,route,client]").Raw, `["p1","replay","nightly","GET /by-name/{id}","`+f.redactor.Client("C1007")+`"]`)
	for _, value := range []string{"Wexlerby", "s3cr", "t0ken"} {
		equal(t, "the record has "+value, strings.Contains(pair.Raw, value), false)
	}
	equal(t, "production's stored answer names the pair", pair.Get("prod.headers.x-darkfork-pair").Exists(), false)
	for _, o := range []*origin{f.prod, f.test} {
		h := o.got(t).Header
		equal(t, "what "+o.name+" hears of it", h.Get(replayapi.TokenHeader)+h.Get(replayapi.ReplayHeader)+h.Get(replayapi.ClientHeader)+h.Get(replayapi.RunHeader)+h.Get(replayapi.PairHeader), "p1")
	}

	f.ask("GET /a", "", withToken, replayHeader(replayapi.RequestInfo{}), "X-Client-Id: C1007")
	equal(t, "a replay that names no client", f.pair().Get("client").Str, "(unidentified)")
}

func TestANoteWithoutTheTokenMeansNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withAdminToken)
	for _, token := range []string{replayapi.TokenHeader + ": wrong", "X-No-Token: 1"} {
		got := f.ask("GET /a", "", token, replayHeader(replayapi.RequestInfo{Template: "/b", ProdOnly: true}))
		equal(t, "the answer's pair", got.Header.Get(replayapi.PairHeader), "")
		equal(t, "its route, and no source", f.pair().Get("[route,source]").Raw, `["GET /a"]`)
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
			f := newFixture(t, withAdminToken, func(f *fixture) { f.options.ForkWrites = false })
			f.prod.writes(c.wire)
			w := f.dial()
			got := w.ask(c.line, "", withToken, replayHeader(replayapi.RequestInfo{}), replayapi.PairHeader+": p1")
			if got.StatusCode == http.StatusEarlyHints {
				got = w.reply(http.MethodGet)
			}
			equal(t, "the answer", fmt.Sprint(got.StatusCode, got.Header[replayapi.PairHeader]), c.want)
		})
	}
}

func TestAStepForProductionAloneIsServedAndNotRecorded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withAdminToken)
	got := f.ask("POST /login", "body", withToken, replayHeader(replayapi.RequestInfo{ProdOnly: true}))
	equal(t, "the answer", got.body+got.Header.Get(replayapi.PairHeader), "prod")
	equal(t, "the pair that production hears of", f.prod.got(t).Header.Get(replayapi.PairHeader), "")
	f.stop()
	equal(t, "test legs and pairs", len(f.test.arrivals)+len(f.pairs), 0)
	equal(t, "not forked", f.options.Recorder.Tally().NotForked, 1)
}

func TestForkTakesAStepForProductionAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) {
		f.options.ForkWrites, f.options.MaxLegs = false, 1
		f.options.TestTimeout = time.Hour
	})
	f.test.hangs()
	f.ask("GET /takes-the-only-slot", "")
	f.prod.got(t)
	f.test.got(t)

	ctx, cancel := context.WithTimeout(t.Context(), watchdog) // the slot is taken for longer
	defer cancel()
	req := httptest.NewRequestWithContext(ctx, http.MethodPost, "/login", strings.NewReader("body"))
	req.Header.Set(replayapi.ReplayHeader, replayapi.RequestInfo{ProdOnly: true}.String())
	pair := must(f.proxy.Fork(req))
	equal(t, "the legs", fmt.Sprintf("%s %d%s", pair.Prod.Body, pair.Test.Status, pair.Test.Failure), "prod 0")
	got := f.prod.got(t)
	equal(t, "production gets the body, and hears of no pair", got.body+got.Header.Get(replayapi.PairHeader)+got.Header.Get(propagation.LegHeader), "body")

	req.Header["Connection"], req.Header["Upgrade"] = []string{"Upgrade"}, []string{"chat"}
	_, err := f.proxy.Fork(req)
	equal(t, "a stream", err, ErrNotForked)
	equal(t, "other requests sent", len(f.prod.arrivals)+len(f.test.arrivals), 0)
	close(f.test.release)
}

func TestAManifestIsStoredOnlyBesideTheToken(t *testing.T) {
	t.Parallel()
	const manifest = `{"plan":"p","shard":1,"shards":1,"clients":1,"due":["C1007"]}`
	f := newFixture(t, withAdminToken, func(f *fixture) { f.options.ForkWrites = false })
	ask := func(body string, header ...string) string {
		got := f.ask("OPTIONS /", body, append(header, replayapi.ManifestHeader+": 1")...)
		return fmt.Sprint(got.StatusCode, got.Header[replayapi.ManifestHeader])
	}
	equal(t, "trying the token", ask("", withToken), "204 [1]")
	equal(t, "a run with no manifest", ask("", withToken, replayapi.RunHeader+": nightly"), "400 [1]")
	equal(t, "a cut manifest", ask(manifest[:20], withToken, replayapi.RunHeader+": nightly"), "400 [1]")
	equal(t, "manifests so far", len(f.manifests), 0)

	equal(t, "a manifest", ask(manifest, withToken, replayapi.RunHeader+": nightly"), "204 [1]")
	equal(t, "its record", take(t, f.manifests, "a manifest").Get("[run,source,due]").Raw, `["nightly","replay",["`+f.redactor.Client("C1007")+`"]]`)
	equal(t, "requests sent or counted", len(f.prod.arrivals)+len(f.test.arrivals)+int(f.options.Recorder.Tally().Seen), 0)

	for _, token := range []string{replayapi.TokenHeader + ": wrong", "X-No-Token: 1"} {
		equal(t, "production answers "+token, ask("", token), "200 []")
		h := f.prod.got(t).Header
		equal(t, "and hears nothing of it", h.Get(replayapi.TokenHeader)+h.Get(replayapi.ManifestHeader), "")
	}
	f.stop()
	equal(t, "other manifests", len(f.manifests), 0)

	late := httptest.NewRequest(http.MethodOptions, "/", strings.NewReader(manifest))
	late.Header = http.Header{replayapi.TokenHeader: {"t0ken"}, replayapi.ManifestHeader: {"1"}}
	answer := httptest.NewRecorder()
	f.proxy.ServeHTTP(answer, late)
	equal(t, "once the recorder is closed", answer.Code, http.StatusServiceUnavailable)
}

func TestWithNoTokenSetAnEmptyOneIsNotTrusted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	equal(t, "the answer", f.ask("OPTIONS /", "", replayapi.TokenHeader+":", replayapi.ManifestHeader+": 1").body, "prod")
}
