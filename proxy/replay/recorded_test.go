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

// record makes the rig replay a GoReplay file. Each request is a method, a target,
// a host and a client.
func (r *rig) record(requests ...string) {
	var text strings.Builder
	for i, request := range requests {
		f := append(strings.Fields(request), "")
		fmt.Fprintf(&text, "1 %d 1\n%s %s HTTP/1.1\r\nHost: %s\r\nX-Client-Id: %s\r\nCookie: sid=recorded\r\nIf-None-Match: \"1\"\r\n\r\n\n🐵🙈🙉\n", i, f[0], f[1], f[2], f[3])
	}
	r.Clients, r.Steps, r.From = "", nil, r.file("traffic.gor", text.String())
}

// visits is three reads of each of n clients.
func visits(n int) (requests []string) {
	for i := range 3 * n {
		requests = append(requests, fmt.Sprintf("GET /page/%d app.example c%d", i, i%n))
	}
	return requests
}

func TestOnlyReadsOfTheNamedHostAreReplayed(t *testing.T) {
	t.Setenv("TOKEN", "fresh")
	inRig(t, 0, func(t *testing.T, r *rig) {
		r.record("GET /a?x=%2F|b app.example c1", "POST /order app.example c1", "GET /pixel ads.example c1",
			"POST /search app.example c2", "GET /b app.example c1", "G@T / app.example")
		r.Concurrency, r.Proxy.Routes = 1, readRoute("POST /search")
		r.fails("name yours with --host; it has app.example (4), ads.example (1)")
		r.Hosts = []string{"api.example"}
		r.fails("has no request to it: it has app.example (4)")

		r.Hosts, r.Headers = []string{"https://App.example/"}, map[string]string{"Authorization": "{{env.TOKEN}} for {{client}}"}
		s := r.finish()
		equal(t, "requests", r.lines(), []string{"GET /a?x=%2F|b", "POST /search", "GET /b"})
		equal(t, "skipped", s.Skipped, map[string]int{aWrite: 1, otherHost: 1, malformed: 1})
		first := r.sent[0]
		equal(t, "headers", []string{first.Host, first.Header.Get("Cookie"), first.Header.Get("If-None-Match"), first.Header.Get("Authorization")},
			[]string{"", "sid=recorded", "", "fresh for c1"})
		equal(t, "the first manifest", r.manifests[0].Done, []capture.Replayed{{Client: "c1", Pairs: 2}, {Client: "c2", Pairs: 1}})
		r.logged(`at="entry 6"`)
	})
}

func TestWithWritesAClientsRequestsKeepTheirOrder(t *testing.T) {
	inRig(t, 0, func(t *testing.T, r *rig) {
		r.record("PUT /a app.example c1", "GET /other app.example c2", "GET /a app.example c1")
		r.Writes, r.prod = true, when(func(s sent) bool { return s.Method == http.MethodPut }, capture.Leg{Status: 200, Duration: time.Second})
		r.finish()
		equal(t, "requests beside the write", r.count(during(0, time.Second)), 2)
		equal(t, "the last", r.lines()[2], "GET /a")
	})
}

func TestAWriteWhoseBodyIsLostIsNotReplayed(t *testing.T) {
	inRig(t, 0, func(t *testing.T, r *rig) {
		r.record()
		const line = "192.0.2.1 - - [25/Dec/2026:10:00:00 +0000] \"%s HTTP/1.1\" 200 5\n"
		r.From, r.Writes = r.file("access.log", fmt.Sprintf(line+line, "PUT /a", "GET /a")), true
		equal(t, "skipped", r.finish().Skipped, map[string]int{bodyLost: 1})
		equal(t, "requests", r.lines(), []string{"GET /a"})
		r.logged("most requests name no client, so the run cannot pass: say where the id is with --client-from")
	})
}

func TestARecordingWithNothingToReplayNamesItsFirstFault(t *testing.T) {
	inRig(t, 0, func(_ *testing.T, r *rig) {
		r.record()
		r.From = r.file("a.har", `{"log":{"entries":[{"request":{"method":"GET","url":"data:,x"}},{}]}}`)
		r.fails("has no request to replay: it has malformed (2); entry 1: the target is neither a path nor an http or https URL")
	})
}

func TestARecordingIsShardedSampledAndResumedByClient(t *testing.T) {
	inRig(t, 0, func(t *testing.T, r *rig) {
		r.record(visits(300)...)
		r.Sample, r.Shards = 200, 2
		for r.Shard = 1; r.Shard <= 2; r.Shard++ {
			r.stopAfter(10 * latency)
			r.finish()
		}
		equal(t, "requests, pairs and clients", []int{len(r.sent), len(r.ids()), len(slices.Compact(r.clients()))}, []int{600, 600, 200})
		for _, client := range r.clients() {
			equal(t, "the manifest", r.done()[client], "3")
		}

		r.forget()
		r.Only, r.Concurrency = "c7", 1
		r.finish()
		equal(t, "one client", r.lines(), []string{"GET /page/7", "GET /page/307", "GET /page/607"})
	})
}

func TestEachRequestCanBeAClient(t *testing.T) {
	inRig(t, 0, func(t *testing.T, r *rig) {
		r.record(slices.Concat(visits(10), visits(10))...)
		r.Proxy.ClientFrom, r.Sample, r.Concurrency = "request", 40, 1
		r.finish()
		for _, p := range r.pairs {
			equal(t, "a pair's client, and its manifest", r.done()[p.Client], "1")
		}
		equal(t, "clients", len(slices.Compact(r.clients())), 40)
		first := r.pairs[0].Client
		sample := r.lines()
		r.forget()
		r.Run = "next week"
		equal(t, "clients", r.finish().Clients, 40)
		equal(t, "the next run's sample", r.lines(), sample)
		r.forget()
		r.Run, r.Only = "again", r.Recording.Redactor.Client(first)
		r.finish()
		equal(t, "the request of an earlier run's token", r.lines(), sample[:1])
	})
}

func TestAFileThatChangesBetweenThePassesIsNoticed(t *testing.T) {
	for want, change := range map[string]func(string) string{
		"rewritten": func(text string) string { return strings.Replace(text, "/page/2", "/page/9", 1) },
		"cut":       func(text string) string { return text[:len(text)/2] },
		"emptied":   func(string) string { return "" },
		"grown":     func(text string) string { return text + text },
	} {
		inRig(t, 0, func(t *testing.T, r *rig) {
			r.record(visits(2)...)
			_, err := runWith(t.Context(), r.Options, func(to *replay) error {
				to.fork = r
				return os.WriteFile(r.From, []byte(change(string(must(os.ReadFile(r.From))))), 0o600)
			})
			if want == "grown" {
				equal(t, "a file that grew", fmt.Sprint(len(r.sent), err), "6 <nil>")
				r.logged("the file has grown")
			} else if err == nil || !strings.Contains(err.Error(), "has changed since it was counted") || len(r.sent)+r.finals() > 0 {
				t.Errorf("%s: got %v after %d requests", want, err, len(r.sent))
			}
		})
	}
}

func TestADryRunHidesARecordingsCredentials(t *testing.T) {
	inRig(t, 0, func(t *testing.T, r *rig) {
		var shown strings.Builder
		r.record("GET /a app.example c1", "DELETE /a app.example c1")
		r.DryRun = &shown
		_, err := r.try(t.Context())
		equal(t, "the output", fmt.Sprint(shown.String(), err),
			"GET /a\nCookie: (as recorded)\nX-Client-Id: c1\n\n# Nothing was sent. Clients to replay: 1. Skipped, writes, which need --writes: 1.\n<nil>")
	})
}
