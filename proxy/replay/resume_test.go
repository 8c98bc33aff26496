package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/replay/internal/state"
)

func (r *rig) stopAfter(d time.Duration) *Summary {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), d)
	defer cancel()
	s, err := r.try(ctx)
	if !errors.Is(err, errStopped) || s.Finished {
		r.t.Fatalf("got %+v, %v", s, err)
	}
	return s
}

func (r *rig) ids() map[string]string {
	ids := map[string]string{}
	for _, p := range r.pairs {
		ids[p.ID] = p.Client
	}
	return ids
}

func TestManifestsSayWhatIsDueAndDone(t *testing.T) {
	inRig(t, 2500, func(t *testing.T, r *rig) {
		r.finish()
		var due []int
		for _, m := range r.manifests {
			equal(t, "what each says of the run", fmt.Sprint(m.Plan, m.Shard, m.Shards, m.Clients), fmt.Sprint(r.manifests[0].Plan, 1, 1, 2500))
			within(t, "clients done", len(m.Done), 0, perManifest)
			due = append(due, len(m.Due))
		}
		equal(t, "clients due", due[:4], []int{1000, 1000, 500, 0})
		equal(t, "clients done", len(r.done()), 2500)
		equal(t, "the last alone is final", fmt.Sprint(r.finals(), r.manifests[len(r.manifests)-1].Final), "1 true")
	})
}

func TestAStoppedRunGoesOnAndSendsNothingTwice(t *testing.T) {
	inRig(t, 1000, func(t *testing.T, r *rig) {
		r.Steps = append(r.Steps, Step{Request: "POST /clients/{{client}}/statements"})
		r.stopAfter(505 * time.Millisecond) // in the middle of eight clients
		r.stopAfter(time.Second)
		equal(t, "final manifests", r.finals(), 0)
		r.finish()
		equal(t, "requests, pairs and clients done", []int{len(r.sent), len(r.ids()), len(r.done())}, []int{2000, 2000, 1000})

		r.forget()
		equal(t, "finished already", r.finish().AlreadyFinished, true)
		equal(t, "requests and manifests", len(r.sent)+len(r.manifests), 0)
	})
}

func TestAPairThatAStopCutsIsNotRecorded(t *testing.T) {
	inRig(t, 1000, func(t *testing.T, r *rig) {
		r.prod = when(among(3, 4), capture.Leg{Status: 200, Duration: 25 * time.Second})
		s := r.stopAfter(time.Second)
		equal(t, "the stop's time", time.Since(r.start), time.Second+finishWithin)
		within(t, "clients done past the slow one", s.Done, 600, 800)
		equal(t, "pairs", r.outcomes(), map[string]int{"200 200": s.Done})

		r.prod, r.sent = nil, nil
		r.finish()
		equal(t, "requests after the stop", len(r.sent), 1000-s.Done)
		equal(t, "clients", len(slices.Compact(r.clients())), 1000)
	})
}

func TestAClientThatHasWrittenSitsOutAPauseAtAStop(t *testing.T) {
	for pause, writes := range map[string]int{"5": 100, "60": 108} {
		inRig(t, 100, func(t *testing.T, r *rig) {
			r.Steps = append([]Step{{Request: "POST /clients/{{client}}/statements"}}, r.Steps...)
			r.prod = when(during(latency, 2*latency), status(429, "Retry-After", pause))
			r.stopAfter(time.Second)
			r.finish()
			equal(t, "writes", r.count(func(s sent) bool { return s.Method == http.MethodPost }), writes)
			equal(t, "warnings", strings.Count(r.log.String(), "cut short after a write"), writes-100)
		})
	}
}

func TestClientsWaitForAPositionThatIsLate(t *testing.T) {
	inRig(t, 8000, func(t *testing.T, r *rig) {
		r.flushing = func(context.Context) error {
			if since := time.Since(r.start); since > 0 {
				time.Sleep(time.Minute - since)
			}
			return nil
		}
		r.finish()
		equal(t, "requests while nothing is stored", r.count(during(checkpointEvery+checkpointLate+latency, time.Minute)), 0)
		r.logged("all clients wait for them")
	})
}

func TestTwoProcessesCannotReplayOneShardAtOnce(t *testing.T) {
	inRig(t, 10, func(t *testing.T, r *rig) {
		unlock := must(state.Lock(r.State, r.Run, 1))
		r.fails(`another darkfork process is replaying the run "week"`)
		unlock()
		r.finish()
		equal(t, "requests", len(r.sent), 10)
	})
}

func TestAStopEndsEveryWait(t *testing.T) {
	for name, set := range map[string]func(*rig){
		"the window":  func(r *rig) { r.Window, r.Timezone = "10:00-11:00", "UTC" },
		"the rate":    func(r *rig) { r.Rate = 0.001 },
		"Retry-After": func(r *rig) { r.prod = when(among(0, 100), status(429, "Retry-After", "200")) },
		"an outage":   func(r *rig) { r.prod = when(during(latency, forever), unreachable) },
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 100, func(t *testing.T, r *rig) {
				set(r)
				s := r.stopAfter(time.Minute)
				within(t, "the stop's time", time.Since(r.start), time.Minute, time.Minute+latency)
				equal(t, "failures recorded", s.Failed, 0)
			})
		})
	}
}

func TestThePositionWaitsForTheFlushAndTheWorkersDoNot(t *testing.T) {
	inRig(t, 8000, func(t *testing.T, r *rig) {
		stored, flushes := 0, 0
		r.flushing = func(ctx context.Context) error {
			r.mu.Lock()
			pairs, done := len(r.pairs), len(r.done())
			r.mu.Unlock()
			if saved := must(state.Load(ctx, r.State, r.Run, 1)); saved != nil && saved.Count() > stored {
				t.Errorf("the state has %d clients done, and %d are stored", saved.Count(), stored)
			}
			if flushes++; flushes > 1 {
				time.Sleep(checkpointLate - latency)
			}
			stored = min(pairs, done)
			return nil
		}
		r.finish()
		equal(t, "the last request", r.sent[len(r.sent)-1].at, 999*latency)
		within(t, "flushes", flushes, 6, 8)
	})
}

func TestASinkThatFailsStopsTheRunWhereItWasSafe(t *testing.T) {
	inRig(t, 8000, func(t *testing.T, r *rig) {
		r.flushing = func(context.Context) error {
			if time.Since(r.start) > 1500*time.Millisecond {
				return errors.New("the disk is full")
			}
			return nil
		}
		s, err := r.try(t.Context())
		equal(t, "the error", fmt.Sprint(err), "the disk is full")
		equal(t, "final manifests", r.finals(), 0)
		within(t, "clients done", s.Done, 792, 800)
		r.flushing = nil
		equal(t, "clients done before", r.finish().Earlier, s.Done)
	})
}

func TestAResumeWithAnotherPlanIsRefused(t *testing.T) {
	for want, change := range map[string]func(*rig){
		"another client list":          func(r *rig) { r.Clients = r.file("clients.csv", "id,segment\nc1,s1\n") },
		"other requests":               func(r *rig) { r.Steps = []Step{{Request: "GET /v2/{{client}}"}} },
		"another --sample":             func(r *rig) { r.Sample = 50 },
		"another number of shards (1)": func(r *rig) { r.Shard, r.Shards = 2, 4 },
		"another redaction key":        func(r *rig) { r.Recording.Redactor = redactor("another key, as long as the first") },
	} {
		inRig(t, 1000, func(t *testing.T, r *rig) {
			r.stopAfter(time.Second / 2)
			r.forget()
			change(r)
			r.fails(`the run "week" was started with ` + want)
			equal(t, "requests and manifests", len(r.sent)+len(r.manifests), 0)
		})
	}
}

func TestAResumeMayChangeThePaceAndTheCredentials(t *testing.T) {
	t.Setenv("TOKEN", "the first")
	inRig(t, 1000, func(t *testing.T, r *rig) {
		r.Headers = map[string]string{"Authorization": "{{env.TOKEN}}"}
		done := r.stopAfter(time.Second / 2).Done
		t.Setenv("TOKEN", "the second")
		r.Concurrency, r.Rate = 2, 100
		equal(t, "clients done before", r.finish().Earlier, done)
	})
}

func TestPairIDsDependOnRunClientStepAndKey(t *testing.T) {
	inRig(t, 10, func(t *testing.T, r *rig) {
		r.State, r.Steps = "", append(r.Steps, r.Steps[0])
		idsWith := func(change func()) map[string]string {
			r.forget()
			change()
			r.finish()
			return r.ids()
		}
		all := idsWith(func() {})
		plan := r.manifests[0].Plan
		equal(t, "a second time", idsWith(func() {}), all)
		maps.Copy(all, idsWith(func() { r.Run = "next week" }))
		maps.Copy(all, idsWith(func() { r.Recording.Redactor = redactor("another key, as long as the first") }))
		equal(t, "distinct ids", len(all), 3*10*2)
		equal(t, "the plan is keyed", r.manifests[0].Plan != plan, true)
	})
}

func TestShardsSplitTheClientsAndShareAPlan(t *testing.T) {
	inRig(t, 1000, func(t *testing.T, r *rig) {
		r.Sample, r.Shards = 400, 4
		for r.Shard = 1; r.Shard <= r.Shards; r.Shard++ {
			within(t, "a shard's clients", r.finish().Clients, 70, 130)
		}
		for _, m := range r.manifests {
			equal(t, "what each says of the run", fmt.Sprint(m.Plan, m.Shards, m.Clients), fmt.Sprint(r.manifests[0].Plan, 4, 400))
		}
		sharded := r.clients()
		equal(t, "final manifests", r.finals(), 4)

		r.forget()
		r.Run, r.Shard, r.Shards = "next week", 0, 0
		r.finish()
		equal(t, "the same sample, in one piece and another run", r.clients(), sharded)
	})
}

func TestAShardWithNoClientsFinishes(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		for r.Shard, r.Shards = 1, 3; r.Shard <= 3; r.Shard++ {
			r.finish()
		}
		equal(t, "requests and final manifests", []int{len(r.sent), r.finals()}, []int{1, 3})
	})
}

func TestASampleCoversEveryStratum(t *testing.T) {
	inRig(t, 0, func(t *testing.T, r *rig) {
		list := "id,kind\nrare1,trust\nrare2,estate\nrare3,\n"
		for i := range 5000 {
			list += fmt.Sprintf("c%d,retail\n", i)
		}
		r.Clients, r.Sample, r.Stratify = r.file("clients.csv", list), 10, "Kind"
		r.finish()
		equal(t, "the last three of ten", r.clients()[7:], []string{"rare1", "rare2", "rare3"})
		r.Sample = 3
		r.fails("sample: 3 clients cannot cover the 4 values of Kind")
	})
}

func TestOnlyRerunsOneClientAndLeavesTheStateBe(t *testing.T) {
	inRig(t, 1000, func(t *testing.T, r *rig) {
		r.stopAfter(time.Second / 2)
		file := must(filepath.Glob(filepath.Join(r.State, "*")))[0]
		before, token := string(must(os.ReadFile(file))), r.Recording.Redactor.Client("c7")
		for _, r.Only = range []string{"c7", token, strings.Trim(token, "[]"), token[len("[client:") : len(token)-1]} {
			r.forget()
			r.finish()
			equal(t, r.Only, r.lines(), []string{"GET /clients/c7"})
		}
		equal(t, "the state", string(must(os.ReadFile(file))), before)
		r.Only = "c1000"
		r.fails("only: the input has no client with that id")
		r.Only = redactor("another key, as long as the first").Client("c7")
		r.fails("only: no client has that token")
	})
}
