//go:build slow && !race

// The simulations process a billion events, and share nothing that could race. With -short, each
// scenario runs only its first few seeds.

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

// A cluster describes how an arm treats a client.
type cluster struct {
	success, errors float64 // the chance that a try succeeds, and that a request fails
	slower          float64 // a factor on latency
}

var healthy = cluster{success: 0.6, errors: 0.002, slower: 1}

// A scenario has 100 new clients a second, whose numbers of requests have a Pareto tail: most
// make one, and one in a thousand makes over 100. Each has its own typical latency.
type scenario struct {
	canary func(*rand.Rand) cluster
	// retries makes each request a try, so that successes have that tail too. Otherwise a
	// client tries once, in its first 5 s.
	retries bool
	window  time.Duration
}

const tick = 100 * time.Millisecond

func always(c cluster) func(*rand.Rand) cluster { return func(*rand.Rand) cluster { return c } }

// run checks the judge every second, as the orchestrator does, and stops at the first verdict.
func (s scenario) run(seed uint64) (State, time.Duration) {
	random := rand.New(rand.NewPCG(seed, 11))
	settings := defaultSettings()
	j := New(settings)
	var due [1024][]canaryapi.Event // by tick
	var clients uint64
	for now := 0; time.Duration(now)*tick <= min(s.window, settings.Window); now++ {
		for range 100 * tick / time.Second {
			clients++
			s.addClient(random, clients, func(after int, e canaryapi.Event) {
				e.At = time.Duration(now+after) * tick
				due[(now+after)%len(due)] = append(due[(now+after)%len(due)], e)
			})
		}
		events := &due[now%len(due)]
		for i := range *events {
			j.Add(&(*events)[i])
		}
		*events = (*events)[:0]
		if now%int(time.Second/tick) == 0 {
			if state := j.State(); state != Open {
				return state, time.Duration(now) * tick
			}
		}
	}
	return Open, s.window
}

// addClient schedules all events of one new client.
func (s scenario) addClient(random *rand.Rand, id uint64, schedule func(ticks int, e canaryapi.Event)) {
	c, flags := healthy, canaryapi.Moved
	if random.IntN(2) == 1 {
		c, flags = s.canary(random), canaryapi.Moved|canaryapi.Canary
	}
	requests := min(int(math.Pow(1-random.Float64(), -1/1.5)), 2000)
	speed := 60e6 * math.Exp(0.6*random.NormFloat64()) * c.slower
	for i := range requests {
		end := canaryapi.Event{Client: id, Flags: flags | canaryapi.Ended, Took: time.Duration(speed * (0.5 + random.Float64()))}
		start, wait := 0, min(int(end.Took/tick), 400)
		if i > 0 {
			start = random.IntN(600)
		}
		if i == 0 || s.retries {
			end.Tried = 1
			if random.Float64() < c.success {
				end.Succeeded = 1
			}
		}
		if random.Float64() < c.errors {
			end.Flags |= canaryapi.Failed
		}
		schedule(start, canaryapi.Event{Client: id, Flags: flags})
		if i == 0 && !s.retries { // production answers it
			schedule(random.IntN(50), canaryapi.Event{Client: id, Flags: flags&canaryapi.Canary | canaryapi.Ended, Tried: 1, Succeeded: end.Succeeded})
			end.Tried, end.Succeeded = 0, 0
		}
		schedule(start+wait, end)
	}
}

type outcomes struct{ failed, passed float64 }

func (s scenario) repeat(t *testing.T, runs int) outcomes {
	var failed, passed atomic.Int64
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	times := make([]time.Duration, runs)
	for seed := range runs {
		g.Go(func() error {
			state, took := s.run(uint64(seed))
			times[seed] = took
			switch state {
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

// A requirement is a number of seeds, and what their outcomes must satisfy.
type requirement struct {
	runs  int
	holds func(outcomes) bool
}

// check runs s with and without retries, against full or, with -short, against smoke. A
// smoke bound is wider, since one unlucky seed is a larger share of its runs.
func check(t *testing.T, s scenario, full, smoke requirement) {
	want := full
	if testing.Short() {
		want = smoke
	}
	for _, name := range []string{"one try", "many tries"} {
		t.Run(name, func(t *testing.T) {
			if got := s.repeat(t, want.runs); !want.holds(got) {
				t.Errorf("got %+v", got)
			}
		})
		s.retries = true
	}
}

func TestSimulatedIdenticalClustersPass(t *testing.T) {
	check(t, scenario{canary: always(healthy), window: 10 * time.Minute},
		requirement{2000, func(o outcomes) bool { return o.failed <= 0.01 && o.passed >= 0.95 }},
		requirement{60, func(o outcomes) bool { return o.failed <= 0.02 && o.passed >= 0.95 }})
}

func TestSimulatedTenthFewerSuccessesFailWithin90Seconds(t *testing.T) {
	worse := healthy
	worse.success *= 0.9
	check(t, scenario{canary: always(worse), window: 90 * time.Second},
		requirement{2000, func(o outcomes) bool { return o.failed >= 0.95 }},
		requirement{100, func(o outcomes) bool { return o.failed >= 0.92 }})
}

func TestSimulatedHarmAtTheMarginDoesNotPass(t *testing.T) {
	for name, c := range map[string]struct {
		worsen          func(*cluster)
		runs, smokeRuns int
	}{
		"success": {func(c *cluster) { c.success *= 0.95 }, 2000, 60},
		"errors":  {func(c *cluster) { c.errors = 1 - (1-c.errors)*0.95 }, 2000, 60},
		"latency": {func(c *cluster) { c.slower = 1.05 }, 500, 20}, // most of these take the whole window
	} {
		t.Run(name, func(t *testing.T) {
			worse := healthy
			c.worsen(&worse)
			oneRun := 1 / float64(c.smokeRuns)
			check(t, scenario{canary: always(worse), window: 10 * time.Minute},
				requirement{c.runs, func(o outcomes) bool { return o.passed <= 0.01 }},
				requirement{c.smokeRuns, func(o outcomes) bool { return o.passed <= oneRun }})
		})
	}
}

func TestSimulatedHarmToSomeClientsFails(t *testing.T) {
	for name, broken := range map[string]cluster{
		"success": {success: 0.1, errors: healthy.errors, slower: 1},
		"errors":  {success: healthy.success, errors: 0.5, slower: 1},
		"latency": {success: healthy.success, errors: healthy.errors, slower: 5},
	} {
		t.Run(name, func(t *testing.T) {
			some := func(random *rand.Rand) cluster {
				if random.Float64() < 0.3 {
					return broken
				}
				return healthy
			}
			allFail := func(o outcomes) bool { return o.failed == 1 }
			check(t, scenario{canary: some, window: 10 * time.Minute}, requirement{400, allFail}, requirement{50, allFail})
		})
	}
}
