package replay

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture"
)

// useRecording makes the fixture replay a GoReplay file. Each request is written as
// "METHOD target host client".
func (f *fixture) useRecording(requests ...string) {
	var text strings.Builder
	for i, request := range requests {
		fields := append(strings.Fields(request), "")
		fmt.Fprintf(&text, "1 %d 1\n%s %s HTTP/1.1\r\nHost: %s\r\nX-Client-Id: %s\r\nCookie: sid=recorded\r\nIf-None-Match: \"1\"\r\n\r\n\n🐵🙈🙉\n", i, fields[0], fields[1], fields[2], fields[3])
	}
	f.Clients, f.Steps, f.From = "", nil, f.writeFile("traffic.gor", text.String())
}

// pageReads returns three reads for each of n clients.
func pageReads(n int) (requests []string) {
	for i := range 3 * n {
		requests = append(requests, fmt.Sprintf("GET /page/%d app.example c%d", i, i%n))
	}
	return requests
}

func TestOnlyReadsOfTheNamedHostAreReplayed(t *testing.T) {
	t.Setenv("TOKEN", "fresh")
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		f.useRecording("GET /a?x=%2F|b app.example c1", "POST /order app.example c1", "GET /pixel ads.example c1",
			"POST /search app.example c2", "GET /b app.example c1", "G@T / app.example")
		f.Concurrency = 1
		f.Proxy.Routes = readRoute("POST /search")
		f.mustFail("name yours with --host; it has app.example (4), ads.example (1)")
		f.Hosts = []string{"api.example"}
		f.mustFail("has no request to it: it has app.example (4)")

		f.Hosts = []string{"https://App.example/"}
		f.Headers = map[string]string{"Authorization": "{{env.TOKEN}} for {{client}}"}
		s := f.mustFinish()
		equal(t, "requests", f.lines(), []string{"GET /a?x=%2F|b", "POST /search", "GET /b"})
		equal(t, "skipped", s.Skipped, map[string]int{skipWrite: 1, skipOtherHost: 1, skipMalformed: 1})
		first := f.sent[0]
		equal(t, "headers", []string{first.Host, first.Header.Get("Cookie"), first.Header.Get("If-None-Match"), first.Header.Get("Authorization")},
			[]string{"", "sid=recorded", "", "fresh for c1"})
		equal(t, "the first manifest", f.manifests[0].Done, []capture.Replayed{{Client: "c1", Pairs: 2}, {Client: "c2", Pairs: 1}})
		f.expectLog(`at="entry 6"`)
	})
}

func TestWithWritesAClientsRequestsKeepTheirOrder(t *testing.T) {
	t.Parallel()
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		f.useRecording("PUT /a app.example c1", "GET /other app.example c2", "GET /a app.example c1")
		f.Writes = true
		f.prod = when(func(s sentRequest) bool { return s.Method == http.MethodPut }, capture.Leg{Status: 200, Duration: time.Second})
		f.mustFinish()
		equal(t, "requests beside the write", f.count(during(0, time.Second)), 2)
		equal(t, "the last", f.lines()[2], "GET /a")
	})
}

func TestAWriteWhoseBodyIsLostIsNotReplayed(t *testing.T) {
	t.Parallel()
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		f.useRecording()
		const line = "192.0.2.1 - - [25/Dec/2026:10:00:00 +0000] \"%s HTTP/1.1\" 200 5\n"
		f.From = f.writeFile("access.log", fmt.Sprintf(line+line, "PUT /a", "GET /a"))
		f.Writes = true
		equal(t, "skipped", f.mustFinish().Skipped, map[string]int{skipBodyLost: 1})
		equal(t, "requests", f.lines(), []string{"GET /a"})
		f.expectLog("most requests name no client, so the run cannot pass: say where the id is with --client-from")
	})
}

func TestARecordingWithNothingToReplayNamesItsFirstFault(t *testing.T) {
	t.Parallel()
	withFixture(t, 0, func(_ *testing.T, f *fixture) {
		f.useRecording()
		f.From = f.writeFile("a.har", `{"log":{"entries":[{"request":{"method":"GET","url":"data:,x"}},{}]}}`)
		f.mustFail("has no request to replay: it has malformed (2); entry 1: the target is neither a path nor an http or https URL")
	})
}

func TestARecordingIsShardedSampledAndResumedByClient(t *testing.T) {
	t.Parallel()
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		f.useRecording(pageReads(300)...)
		f.Sample = 200
		f.Shards = 2
		for f.Shard = 1; f.Shard <= 2; f.Shard++ {
			f.stopAfter(10 * latency)
			f.mustFinish()
		}
		equal(t, "requests, pairs and clients", []int{len(f.sent), len(f.pairIDs()), len(slices.Compact(f.clients()))}, []int{600, 600, 200})
		for _, client := range f.clients() {
			equal(t, "the manifest", f.doneInManifests()[client], "3")
		}

		f.reset()
		f.Only = "c7"
		f.Concurrency = 1
		f.mustFinish()
		equal(t, "one client", f.lines(), []string{"GET /page/7", "GET /page/307", "GET /page/607"})
	})
}

func TestEachRequestCanBeAClient(t *testing.T) {
	t.Parallel()
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		f.useRecording(slices.Concat(pageReads(10), pageReads(10))...)
		f.Proxy.ClientFrom = "request"
		f.Sample = 40
		f.Concurrency = 1
		f.mustFinish()
		for _, p := range f.pairs {
			equal(t, "a pair's client, and its manifest", f.doneInManifests()[p.Client], "1")
		}
		equal(t, "clients", len(slices.Compact(f.clients())), 40)
		first := f.pairs[0].Client
		sample := f.lines()
		f.reset()
		f.Run = "next week"
		equal(t, "clients", f.mustFinish().Clients, 40)
		equal(t, "the next run's sample", f.lines(), sample)
		f.reset()
		f.Run = "again"
		f.Only = f.Recording.Redactor.Client(first)
		f.mustFinish()
		equal(t, "the request of an earlier run's token", f.lines(), sample[:1])
	})
}

func TestAFileThatChangesBetweenThePassesIsNoticed(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(string) string{
		"rewritten": func(text string) string { return strings.Replace(text, "/page/2", "/page/9", 1) },
		"cut":       func(text string) string { return text[:len(text)/2] },
		"emptied":   func(string) string { return "" },
		"grown":     func(text string) string { return text + text },
	} {
		withFixture(t, 0, func(t *testing.T, f *fixture) {
			f.useRecording(pageReads(2)...)
			_, err := runWith(t.Context(), f.Options, func(to *replay) error {
				to.fork = f
				return os.WriteFile(f.From, []byte(change(string(must(os.ReadFile(f.From))))), 0o600)
			})
			if want == "grown" {
				equal(t, "a file that grew", fmt.Sprint(len(f.sent), err), "6 <nil>")
				f.expectLog("the file has grown")
			} else if err == nil || !strings.Contains(err.Error(), "has changed since it was counted") || len(f.sent)+f.finalManifests() > 0 {
				t.Errorf("%s: got %v after %d requests", want, err, len(f.sent))
			}
		})
	}
}

func TestADryRunHidesARecordingsCredentials(t *testing.T) {
	t.Parallel()
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		var shown strings.Builder
		f.useRecording("GET /a app.example c1", "DELETE /a app.example c1")
		f.DryRun = &shown
		_, err := f.runReplay(t.Context())
		equal(t, "the output", fmt.Sprint(shown.String(), err),
			"GET /a\nCookie: (as recorded)\nX-Client-Id: c1\n\n# Nothing was sent. Clients to replay: 1. Skipped, writes, which need --writes: 1.\n<nil>")
	})
}
