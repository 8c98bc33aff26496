//go:build slow && !race

// These take a billion events, and share nothing that could race.

package live

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/darkfork/darkfork/internal/canaryapi"
)

// A cluster is how an arm treats a client.
type cluster struct {
	success, errors float64 // the chance of each try, and of each request
	slower          float64
}

var usual = cluster{success: 0.6, errors: 0.002, slower: 1}

// A world has 100 new clients a second, whose numbers of requests have a Pareto tail:
// most make one, and one in a thousand makes over 100. Each has a speed of its own.
type world struct {
	canary func(*rand.Rand) cluster
	// retries makes each request a try, so that successes have that tail too. Otherwise a
	// client tries once, in its first 5 s.
	retries bool
	window  time.Duration
}

const tick = 100 * time.Millisecond

func all(c cluster) func(*rand.Rand) cluster { return func(*rand.Rand) cluster { return c } }

// run looks every second, as the orchestrator does, and stops at the first verdict.
func (w world) run(seed uint64) (State, time.Duration) {
	random, settings := rand.New(rand.NewPCG(seed, 11)), defaults()
	j := New(settings)
	var due [1024][]canaryapi.Event // by tick
	var clients uint64
	for now := 0; time.Duration(now)*tick <= min(w.window, settings.Window); now++ {
		for range 100 * tick / time.Second {
			clients++
			w.visit(random, clients, func(after int, e canaryapi.Event) {
				e.At = time.Duration(now+after) * tick
				due[(now+after)%len(due)] = append(due[(now+after)%len(due)], e)
			})
		}
		events := &due[now%len(due)]
		for i := range *events {
			j.Add(&(*events)[i])
		}
		if *events = (*events)[:0]; now%int(time.Second/tick) == 0 {
			if state := j.State(); state != Open {
				return state, time.Duration(now) * tick
			}
		}
	}
	return Open, w.window
}

func (w world) visit(random *rand.Rand, id uint64, schedule func(ticks int, e canaryapi.Event)) {
	c, flags := usual, canaryapi.Moved
	if random.IntN(2) == 1 {
		c, flags = w.canary(random), canaryapi.Moved|canaryapi.Canary
	}
	requests := min(int(math.Pow(1-random.Float64(), -1/1.5)), 2000)
	speed := 60e6 * math.Exp(0.6*random.NormFloat64()) * c.slower
	for i := range requests {
		end := canaryapi.Event{Client: id, Flags: flags | canaryapi.Ended, Took: time.Duration(speed * (0.5 + random.Float64()))}
		start, wait := 0, min(int(end.Took/tick), 400)
		if i > 0 {
			start = random.IntN(600)
		}
		if i == 0 || w.retries {
			if end.Tried = 1; random.Float64() < c.success {
				end.Succeeded = 1
			}
		}
		if random.Float64() < c.errors {
			end.Flags |= canaryapi.Failed
		}
		schedule(start, canaryapi.Event{Client: id, Flags: flags})
		if i == 0 && !w.retries { // production answers it
			schedule(random.IntN(50), canaryapi.Event{Client: id, Flags: flags&canaryapi.Canary | canaryapi.Ended, Tried: 1, Succeeded: end.Succeeded})
			end.Tried, end.Succeeded = 0, 0
		}
		schedule(start+wait, end)
	}
}

type outcomes struct{ failed, passed float64 }

func (w world) repeat(t *testing.T, runs int) outcomes {
	var failed, passed atomic.Int64
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	times := make([]time.Duration, runs)
	for seed := range runs {
		g.Go(func() error {
			var state State
			switch state, times[seed] = w.run(uint64(seed)); state {
			case Harmed:
				failed.Add(1)
			case Cleared:
				passed.Add(1)
			}
			return nil
		})
	}
	_ = g.Wait()
	slices.Sort(times)
	t.Logf("of %d, %d fail and %d pass; half end within %v, and 95%% within %v", runs, failed.Load(), passed.Load(), times[runs/2], times[runs*95/100])
	return outcomes{float64(failed.Load()) / float64(runs), float64(passed.Load()) / float64(runs)}
}

func inBothWorlds(t *testing.T, w world, runs int, holds func(outcomes) bool) {
	for _, name := range []string{"one try", "many tries"} {
		t.Run(name, func(t *testing.T) {
			if got := w.repeat(t, runs); !holds(got) {
				t.Errorf("got %+v", got)
			}
		})
		w.retries = true
	}
}

func TestSimulatedIdenticalClustersPass(t *testing.T) {
	inBothWorlds(t, world{canary: all(usual), window: 10 * time.Minute}, 2000, func(o outcomes) bool { return o.failed <= 0.01 && o.passed >= 0.95 })
}

func TestSimulatedTenthFewerSuccessesFailWithin90Seconds(t *testing.T) {
	worse := usual
	worse.success *= 0.9
	inBothWorlds(t, world{canary: all(worse), window: 90 * time.Second}, 2000, func(o outcomes) bool { return o.failed >= 0.95 })
}

func TestSimulatedHarmAtTheMarginDoesNotPass(t *testing.T) {
	for name, worsen := range map[string]func(*cluster){
		"success": func(c *cluster) { c.success *= 0.95 },
		"errors":  func(c *cluster) { c.errors = 1 - (1-c.errors)*0.95 },
		"latency": func(c *cluster) { c.slower = 1.05 },
	} {
		t.Run(name, func(t *testing.T) {
			worse := usual
			worsen(&worse)
			runs := 2000
			if name == "latency" { // most of these take the whole window
				runs = 500
			}
			inBothWorlds(t, world{canary: all(worse), window: 10 * time.Minute}, runs, func(o outcomes) bool { return o.passed <= 0.01 })
		})
	}
}

func TestSimulatedHarmToSomeClientsFails(t *testing.T) {
	for name, far := range map[string]cluster{
		"success": {success: 0.1, errors: usual.errors, slower: 1},
		"errors":  {success: usual.success, errors: 0.5, slower: 1},
		"latency": {success: usual.success, errors: usual.errors, slower: 5},
	} {
		t.Run(name, func(t *testing.T) {
			some := func(random *rand.Rand) cluster {
				if random.Float64() < 0.3 {
					return far
				}
				return usual
			}
			inBothWorlds(t, world{canary: some, window: 10 * time.Minute}, 400, func(o outcomes) bool { return o.failed == 1 })
		})
	}
}
