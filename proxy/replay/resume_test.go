package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/replay/internal/state"
)

func (f *fixture) stopAfter(d time.Duration) *Summary {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), d)
	defer cancel()
	s, err := f.runReplay(ctx)
	if !errors.Is(err, errStopped) || s.Finished {
		f.t.Fatalf("got %+v, %v", s, err)
	}
	return s
}

func (f *fixture) pairIDs() map[string]string {
	ids := map[string]string{}
	for _, p := range f.pairs {
		ids[p.ID] = p.Client
	}
	return ids
}

func TestManifestsSayWhatIsDueAndDone(t *testing.T) {
	t.Parallel()
	withFixture(t, 2500, func(t *testing.T, f *fixture) {
		f.mustFinish()
		var due []int
		for _, m := range f.manifests {
			equal(t, "what each says of the run", fmt.Sprint(m.Plan, m.Shard, m.Shards, m.Clients), fmt.Sprint(f.manifests[0].Plan, 1, 1, 2500))
			within(t, "clients done", len(m.Done), 0, clientsPerManifest)
			due = append(due, len(m.Due))
		}
		equal(t, "clients due", due[:4], []int{1000, 1000, 500, 0})
		equal(t, "clients done", len(f.doneInManifests()), 2500)
		equal(t, "the last alone is final", fmt.Sprint(f.finalManifests(), f.manifests[len(f.manifests)-1].Final), "1 true")
	})
}

func TestAStoppedRunResumesAndSendsNothingTwice(t *testing.T) {
	t.Parallel()
	withFixture(t, 1000, func(t *testing.T, f *fixture) {
		f.Steps = append(f.Steps, Step{Request: "GET /clients/{{client}}/statements"})
		f.stopAfter(505 * time.Millisecond) // in the middle of eight clients
		f.stopAfter(time.Second)
		equal(t, "final manifests", f.finalManifests(), 0)
		f.mustFinish()
		equal(t, "requests, pairs and clients done", []int{len(f.sent), len(f.pairIDs()), len(f.doneInManifests())}, []int{2000, 2000, 1000})

		f.reset()
		equal(t, "finished already", f.mustFinish().AlreadyFinished, true)
		equal(t, "requests and manifests", len(f.sent)+len(f.manifests), 0)
	})
}

func TestAPairThatAStopInterruptsIsNotRecorded(t *testing.T) {
	t.Parallel()
	withFixture(t, 1000, func(t *testing.T, f *fixture) {
		f.prod = when(clientsIn(3, 4), capture.Leg{Status: 200, Duration: 25 * time.Second})
		s := f.stopAfter(time.Second)
		equal(t, "the stop's time", time.Since(f.start), time.Second+finishTimeout)
		within(t, "clients done past the slow one", s.Done, 600, 800)
		equal(t, "pairs", f.outcomes(), map[string]int{"200 200": s.Done})

		f.prod = nil
		f.sent = nil
		f.mustFinish()
		equal(t, "requests after the stop", len(f.sent), 1000-s.Done)
		equal(t, "clients", len(slices.Compact(f.clients())), 1000)
	})
}

func TestAClientThatHasWrittenWaitsThroughAPauseAfterAStop(t *testing.T) {
	t.Parallel()
	for pause, cutShort := range map[string]int{"5": 0, "60": 8} {
		withFixture(t, 100, func(t *testing.T, f *fixture) {
			f.useWrites(charge, "GET /clients/{{client}}")
			f.prod = when(during(latency, 2*latency), status(429, "Retry-After", pause))
			f.stopAfter(time.Second)
			equal(t, "clients whose fate is unknown", f.mustFinish().Unknown, cutShort)
			equal(t, "clients by their writes", f.writesSent(), map[int]int{1: 100})
			equal(t, "warnings", strings.Count(f.log.String(), "cut short after a write"), cutShort)
		})
	}
}

func TestClientsWaitForASlowCheckpoint(t *testing.T) {
	t.Parallel()
	withFixture(t, 8000, func(t *testing.T, f *fixture) {
		f.onFlush = func(context.Context) error {
			if since := time.Since(f.start); since > 0 {
				time.Sleep(time.Minute - since)
			}
			return nil
		}
		f.mustFinish()
		equal(t, "requests while nothing is stored", f.count(during(checkpointInterval+slowCheckpoint+latency, time.Minute)), 0)
		f.expectLog("all clients wait for them")
	})
}

func TestTwoProcessesCannotReplayOneShardAtOnce(t *testing.T) {
	t.Parallel()
	withFixture(t, 10, func(t *testing.T, f *fixture) {
		other := must(state.Open(t.Context(), f.State, f.Run, 1, state.Plan{}, f.Logger))
		f.mustFail(`another darkfork process is replaying the run "week"`)
		other.Close(t.Context())
		f.mustFinish()
		equal(t, "requests", len(f.sent), 10)
	})
}

func TestAStopEndsEveryWait(t *testing.T) {
	t.Parallel()
	for name, set := range map[string]func(*fixture){
		"the window":  func(f *fixture) { f.Window, f.Timezone = "10:00-11:00", "UTC" },
		"the rate":    func(f *fixture) { f.Rate = 0.001 },
		"Retry-After": func(f *fixture) { f.prod = when(clientsIn(0, 100), status(429, "Retry-After", "200")) },
		"an outage":   func(f *fixture) { f.prod = when(during(latency, forever), unreachable) },
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, 100, func(t *testing.T, f *fixture) {
				set(f)
				s := f.stopAfter(time.Minute)
				within(t, "the stop's time", time.Since(f.start), time.Minute, time.Minute+latency)
				equal(t, "failures recorded", s.Failed, 0)
			})
		})
	}
}

func TestACheckpointWaitsForTheFlushAndTheWorkersDoNot(t *testing.T) {
	t.Parallel()
	withFixture(t, 8000, func(t *testing.T, f *fixture) {
		stored, flushes := 0, 0
		f.onFlush = func(ctx context.Context) error {
			f.mu.Lock()
			pairs, done := len(f.pairs), len(f.doneInManifests())
			f.mu.Unlock()
			if saved := must(state.Load(ctx, f.State, f.Run, 1)); saved != nil && saved.Count() > stored {
				t.Errorf("the state has %d clients done, and %d are stored", saved.Count(), stored)
			}
			flushes++
			if flushes > 1 {
				time.Sleep(slowCheckpoint - latency)
			}
			stored = min(pairs, done)
			return nil
		}
		f.mustFinish()
		equal(t, "the last request", f.sent[len(f.sent)-1].at, 999*latency)
		within(t, "flushes", flushes, 6, 8)
	})
}

func TestASinkThatFailsStopsTheRunWhereItWasSafe(t *testing.T) {
	t.Parallel()
	withFixture(t, 8000, func(t *testing.T, f *fixture) {
		f.onFlush = func(context.Context) error {
			if time.Since(f.start) > 1500*time.Millisecond {
				return errors.New("the disk is full")
			}
			return nil
		}
		s, err := f.runReplay(t.Context())
		equal(t, "the error", fmt.Sprint(err), "the disk is full")
		equal(t, "final manifests", f.finalManifests(), 0)
		within(t, "clients done", s.Done, 792, 800)
		f.onFlush = nil
		equal(t, "clients done before", f.mustFinish().Earlier, s.Done)
	})
}

func TestAResumeWithAnotherPlanIsRefused(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*fixture){
		"another client list":          func(f *fixture) { f.Clients = f.writeFile("clients.csv", "id,segment\nc1,s1\n") },
		"other requests":               func(f *fixture) { f.Steps = []Step{{Request: "GET /v2/{{client}}"}} },
		"another --sample":             func(f *fixture) { f.Sample = 50 },
		"another number of shards (1)": func(f *fixture) { f.Shard, f.Shards = 2, 4 },
		"another redaction key":        func(f *fixture) { f.Recording.Redactor = redactor("another key, as long as the first") },
	} {
		withFixture(t, 1000, func(t *testing.T, f *fixture) {
			f.stopAfter(time.Second / 2)
			f.reset()
			change(f)
			f.mustFail(`the run "week" was started with ` + want)
			equal(t, "requests and manifests", len(f.sent)+len(f.manifests), 0)
		})
	}
}

func TestAResumeMayChangeThePaceAndTheCredentials(t *testing.T) {
	t.Setenv("TOKEN", "the first")
	withFixture(t, 1000, func(t *testing.T, f *fixture) {
		f.Headers = map[string]string{"Authorization": "{{env.TOKEN}}"}
		done := f.stopAfter(time.Second / 2).Done
		t.Setenv("TOKEN", "the second")
		f.Concurrency, f.Rate = 2, 100
		equal(t, "clients done before", f.mustFinish().Earlier, done)
	})
}

func TestPairIDsDependOnRunClientStepAndKey(t *testing.T) {
	t.Parallel()
	withFixture(t, 10, func(t *testing.T, f *fixture) {
		f.State = ""
		f.Steps = append(f.Steps, f.Steps[0])
		idsWith := func(change func()) map[string]string {
			f.reset()
			change()
			f.mustFinish()
			return f.pairIDs()
		}
		all := idsWith(func() {})
		plan := f.manifests[0].Plan
		equal(t, "a second time", idsWith(func() {}), all)
		maps.Copy(all, idsWith(func() { f.Run = "next week" }))
		maps.Copy(all, idsWith(func() { f.Recording.Redactor = redactor("another key, as long as the first") }))
		equal(t, "distinct ids", len(all), 3*10*2)
		equal(t, "the plan is keyed", f.manifests[0].Plan != plan, true)
	})
}

func TestShardsSplitTheClientsAndShareAPlan(t *testing.T) {
	t.Parallel()
	withFixture(t, 1000, func(t *testing.T, f *fixture) {
		f.Sample = 400
		f.Shards = 4
		for f.Shard = 1; f.Shard <= f.Shards; f.Shard++ {
			within(t, "a shard's clients", f.mustFinish().Clients, 70, 130)
		}
		for _, m := range f.manifests {
			equal(t, "what each says of the run", fmt.Sprint(m.Plan, m.Shards, m.Clients), fmt.Sprint(f.manifests[0].Plan, 4, 400))
		}
		sharded := f.clients()
		equal(t, "final manifests", f.finalManifests(), 4)

		f.reset()
		f.Run = "next week"
		f.Shard, f.Shards = 0, 0
		f.mustFinish()
		equal(t, "the same sample, in one piece and another run", f.clients(), sharded)
	})
}

func TestAShardWithNoClientsFinishes(t *testing.T) {
	t.Parallel()
	withFixture(t, 1, func(t *testing.T, f *fixture) {
		for f.Shard, f.Shards = 1, 3; f.Shard <= 3; f.Shard++ {
			f.mustFinish()
		}
		equal(t, "requests and final manifests", []int{len(f.sent), f.finalManifests()}, []int{1, 3})
	})
}

func TestASampleCoversEveryStratum(t *testing.T) {
	t.Parallel()
	withFixture(t, 0, func(t *testing.T, f *fixture) {
		list := []byte("id,kind\nrare1,trust\nrare2,estate\nrare3,\n")
		for i := range 5000 {
			list = fmt.Appendf(list, "c%d,retail\n", i)
		}
		f.Clients = f.writeFile("clients.csv", string(list))
		f.Sample, f.Stratify = 10, "Kind"
		f.mustFinish()
		equal(t, "the last three of ten", f.clients()[7:], []string{"rare1", "rare2", "rare3"})
		f.Sample = 3
		f.mustFail("sample: 3 clients cannot cover the 4 values of Kind")
	})
}

func TestOnlyRerunsOneClientAndLeavesTheStateUnchanged(t *testing.T) {
	t.Parallel()
	withFixture(t, 1000, func(t *testing.T, f *fixture) {
		f.stopAfter(time.Second / 2)
		file := f.stateFile()
		before := string(must(os.ReadFile(file)))
		token := f.Recording.Redactor.Client("c7")
		for _, f.Only = range []string{"c7", token, strings.Trim(token, "[]"), token[len("[client:") : len(token)-1]} {
			f.reset()
			f.mustFinish()
			equal(t, f.Only, f.lines(), []string{"GET /clients/c7"})
		}
		equal(t, "the state", string(must(os.ReadFile(file))), before)
		f.Only = "c1000"
		f.mustFail("only: the input has no client with that id")
		f.Only = redactor("another key, as long as the first").Client("c7")
		f.mustFail("only: no client has that token")
	})
}
