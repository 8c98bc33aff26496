package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/proxy/internal/replayapi"
	"github.com/darkfork/darkfork/proxy/replay/internal/state"
)

const charge = "POST /charge/{{client}}"

func (f *fixture) useWrites(requests ...string) {
	f.Writes, f.Steps = true, nil
	for _, request := range requests {
		f.Steps = append(f.Steps, Step{Request: request})
	}
}

// writesSent counts the clients by how many writes production got for each.
func (f *fixture) writesSent() map[int]int {
	byClient, counts := map[int]int{}, map[int]int{}
	for _, s := range f.sent {
		if strings.Contains(s.line, " /charge") {
			byClient[s.client]++
		}
	}
	for _, n := range byClient {
		counts[n]++
	}
	return counts
}

// unknownClients returns the clients that the manifests give an unknown fate.
func (f *fixture) unknownClients() (clients []string) {
	for client, done := range f.doneInManifests() {
		if strings.HasSuffix(done, unknownFate) {
			clients = append(clients, client)
		}
	}
	slices.Sort(clients)
	return clients
}

// killAt runs the replay, and then puts the state and what production has seen back to how
// they were when production got its nth request.
func (f *fixture) killAt(n int) {
	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	var left *state.State
	f.prod = func(sentRequest) capture.Leg {
		if len(f.sent) == n {
			left = must(state.Load(ctx, f.State, f.Run, 1))
			cancel()
		}
		return status(200)
	}
	_, _ = f.runReplay(ctx)
	f.prod, f.sent = nil, f.sent[:n]
	if err := os.WriteFile(f.stateFile(), must(json.Marshal(left)), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) stateFile() string { return must(filepath.Glob(filepath.Join(f.State, "*.json")))[0] }

func TestWhichStepsNeedWrites(t *testing.T) {
	t.Parallel()
	token := map[string]string{"token": "header:X-Token"}
	for _, c := range []struct {
		step  Step
		write bool
	}{
		{Step{Request: charge}, true},
		{Step{Request: "GET /logout"}, true},
		{Step{Request: "POST /search"}, false},
		{Step{Request: "POST /login", ProdOnly: true, Extract: token}, false},
		{Step{Request: "POST /orders", ProdOnly: true, Extract: token}, true},
		{Step{Request: "DELETE /cart", ProdOnly: true}, true},
	} {
		withFixture(t, 2, func(t *testing.T, f *fixture) {
			f.Steps = append(f.Steps, c.step)
			f.Proxy.Routes = append(readRoute("POST /search"), proxy.Route{Match: "GET /logout", Read: new(false)}, proxy.Route{Match: "POST /orders", Read: new(false)})
			f.Proxy.ForkWrites = true // it does not stand in for Writes
			if c.write {
				f.mustFail("step 2: this " + strings.Fields(c.step.Request)[0] + " is a write, and would reach production for every client: give --writes")
				equal(t, "requests and manifests", len(f.sent)+len(f.manifests), 0)

				var shown strings.Builder
				f.DryRun = &shown
				_, err := f.runReplay(t.Context())
				equal(t, "writes in a dry run", fmt.Sprint(strings.Count(shown.String(), "# a write, which needs --writes\n"), err), "2 <nil>")
				f.DryRun, f.Writes = nil, true
			}
			f.Proxy.ForkWrites = false
			f.mustFinish()
			equal(t, "requests", len(f.sent), 4)
		})
	}
}

func TestAValueCannotTurnAStepIntoAWrite(t *testing.T) {
	t.Parallel()
	withFixture(t, 2, func(t *testing.T, f *fixture) {
		f.Proxy.Routes = []proxy.Route{{Match: "GET /clients/c1", Read: new(false)}}
		f.mustFinish()
		equal(t, "requests", f.lines(), []string{"GET /clients/c0"})
		equal(t, "the manifest", f.doneInManifests()["c1"], "0 step 1: its route or its operation makes it a write, which needs --writes")
	})
}

func TestWritesNeedAStateButForOneClient(t *testing.T) {
	t.Parallel()
	withFixture(t, 2, func(t *testing.T, f *fixture) {
		f.useWrites(charge)
		f.State = ""
		f.mustFail("each write is noted there first")
		f.Only = "c1"
		f.mustFinish()
		equal(t, "requests", f.lines(), []string{"POST /charge/c1"})
		f.expectLog("--only keeps no state")
	})
}

func TestKillsRepeatNoWrite(t *testing.T) {
	t.Parallel()
	withFixture(t, 100, func(t *testing.T, f *fixture) {
		f.useWrites("GET /clients/{{client}}", charge, "GET /receipts/{{client}}")
		for _, n := range []int{3, 20, 61, 90, 91, 170} {
			f.killAt(n)
		}
		s := f.mustFinish()
		unknown := len(f.unknownClients())
		equal(t, "clients by their writes", slices.Collect(maps.Keys(f.writesSent())), []int{1})
		within(t, "clients charged", f.writesSent()[1], 100-unknown, 100)
		within(t, "clients whose fate is unknown", unknown, 3, 6*2*8)
		equal(t, "those in the summary", s.Unknown, unknown)
		f.expectLog(fmt.Sprintf("are not sent again, and are inconclusive\" count=%d\n", unknown))
	})
}

func TestALoginThatExtractsNothingIsNotSentAgain(t *testing.T) {
	t.Parallel()
	withFixture(t, 100, func(t *testing.T, f *fixture) {
		f.Steps = []Step{{Request: charge, ProdOnly: true}, {Request: "GET /receipts/{{client}}"}}
		f.killAt(90)
		within(t, "clients whose fate is unknown", f.mustFinish().Unknown, 1, 99)
		equal(t, "clients by their writes", slices.Collect(maps.Keys(f.writesSent())), []int{1})
	})
}

func TestAKillEndsARecordedClientAtItsWrite(t *testing.T) {
	t.Parallel()
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		f.useRecording("POST /charge app.example c1", "GET /a app.example c2", "POST /charge app.example c2", "POST /refund app.example c1")
		f.Writes, f.Concurrency = true, 1
		f.killAt(1)
		f.stopAfter(latency / 2) // the next start must remember it too
		s := f.mustFinish()
		equal(t, "requests", f.lines(), []string{"POST /charge", "GET /a", "POST /charge"})
		equal(t, "clients whose fate is unknown", fmt.Sprint(s.Unknown, f.unknownClients()), "1 [c1]")
	})
}

func TestAWriteThatOutlastsAStopIsNotSentAgain(t *testing.T) {
	t.Parallel()
	withFixture(t, 20, func(t *testing.T, f *fixture) {
		f.useWrites(charge)
		f.prod = when(clientsIn(3, 4), capture.Leg{Status: 200, Duration: 25 * time.Second})
		equal(t, "cut short", f.stopAfter(time.Second).Unknown, 1)
		f.mustFinish()
		equal(t, "clients by their writes", f.writesSent(), map[int]int{1: 20})
		equal(t, "clients whose fate is unknown", f.unknownClients(), []string{"c3"})
	})
}

func TestWritesWhoseRecordsAreLostAreNotSentAgain(t *testing.T) {
	t.Parallel()
	withFixture(t, 100, func(t *testing.T, f *fixture) {
		f.useWrites(charge)
		f.onFlush = func(context.Context) error {
			if time.Since(f.start) > 5*latency {
				return errors.New("the disk is full")
			}
			return nil
		}
		f.mustFail("the disk is full")
		f.onFlush = nil
		within(t, "clients whose fate is unknown", f.mustFinish().Unknown, 8, 4*8)
		equal(t, "clients by their writes", f.writesSent(), map[int]int{1: 100})
	})
}

func TestAWriteThatCannotBeNotedIsNotSent(t *testing.T) {
	t.Parallel()
	withFixture(t, 3, func(t *testing.T, f *fixture) {
		f.useWrites("GET /clients/{{client}}", charge)
		f.Concurrency = 1
		away := f.State + "-away"
		f.prod = func(sentRequest) capture.Leg { // a file in its place keeps the folder from being made again
			if err := errors.Join(os.Rename(f.State, away), os.WriteFile(f.State, nil, 0o600)); err != nil {
				t.Error(err)
			}
			return status(200)
		}
		f.mustFail("state: cannot save it")
		equal(t, "requests", f.lines(), []string{"GET /clients/c0"})

		f.prod, f.State = nil, away
		equal(t, "clients whose fate is unknown", f.mustFinish().Unknown, 0)
		equal(t, "clients by their writes", f.writesSent(), map[int]int{1: 3})
	})
}

func TestAWriteIsNeitherRetriedNorAProbe(t *testing.T) {
	t.Parallel()
	for _, answer := range []capture.Leg{status(401), status(429), status(503), {Failure: capture.Broken}} {
		withFixture(t, 12, func(t *testing.T, f *fixture) {
			f.useWrites(charge)
			f.prod = when(clientsIn(1, 12), answer)
			f.mustFinish()
			equal(t, "clients by their writes", f.writesSent(), map[int]int{1: 12})
			equal(t, "the write's fate is unknown", f.doneInManifests()["c1"] == "1 "+unansweredWrite, answer.Status == 0)
		})
	}
}

func TestShardsOfAnotherCountCannotJoinARun(t *testing.T) {
	t.Parallel()
	withFixture(t, 40, func(t *testing.T, f *fixture) {
		f.useWrites(charge)
		f.Shard, f.Shards = 6, 8
		f.mustFinish()
		f.reset()
		for _, shard := range [][2]int{{2, 4}, {0, 0}} {
			f.Shard, f.Shards = shard[0], shard[1]
			f.mustFail("another number of shards (8)")
		}
		equal(t, "requests and manifests", len(f.sent)+len(f.manifests), 0)
	})
}

// viaFake makes the fixture go through a sidecar that passes all but manifests to handle.
func (f *fixture) viaFake(handle http.HandlerFunc) {
	sidecar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.Header.Get(replayapi.ManifestHeader) == "" {
			handle(w, r)
			return
		}
		w.Header().Set(replayapi.ManifestHeader, "1")
		w.WriteHeader(http.StatusNoContent)
	}))
	f.t.Cleanup(sidecar.Close)
	f.Via, f.Proxy.AdminToken = sidecar.URL, "token"
}

func TestASidecarThatForksNoWriteGetsOne(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 50)
	f.useWrites(charge)
	var writes atomic.Int64
	f.viaFake(func(http.ResponseWriter, *http.Request) { writes.Add(1) })
	_, err := Run(t.Context(), f.Options)
	if !errors.Is(err, errSidecarForksNoWrite) || writes.Load() != 1 {
		t.Errorf("got %v after %d writes", err, writes.Load())
	}
}

func TestAWriteWhoseConnectionToTheSidecarBreaksIsNotSentAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.useWrites(charge)
	f.Headers = map[string]string{"Idempotency-Key": "{{client}}"} // for which http.Transport would resend it
	var writes atomic.Int64
	f.viaFake(func(http.ResponseWriter, *http.Request) {
		writes.Add(1)
		panic(http.ErrAbortHandler)
	})
	s, err := Run(t.Context(), f.Options)
	if err != nil || s.Failed != 1 || writes.Load() != 1 {
		t.Errorf("got %+v, %v after %d writes", s, err, writes.Load())
	}
}
