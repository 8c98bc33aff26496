package live

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
)

func defaultSettings() Settings {
	return Settings{
		Successes: []Success{{"play", 0.05}}, ErrorMargin: 0.05, LatencyMargin: 0.05,
		LatencyFloor: 20 * time.Millisecond, Observe: 10 * time.Second, Window: 10 * time.Minute,
	}
}

// A fakeClient appends one client's events to a shared list.
type fakeClient struct {
	events *[]canaryapi.Event
	id     uint64
	canary bool
}

func (v fakeClient) flags() canaryapi.Flags {
	if v.canary {
		return canaryapi.Canary
	}
	return 0
}

func (v fakeClient) start(at time.Duration) {
	*v.events = append(*v.events, canaryapi.Event{At: at, Client: v.id, Flags: v.flags() | canaryapi.Moved})
}

// end adds the end of a request that started at the given time. Unless e is Moved, production
// served it.
func (v fakeClient) end(at time.Duration, e canaryapi.Event) {
	e.At, e.Client, e.Flags = at+e.Took, v.id, e.Flags|v.flags()|canaryapi.Ended
	*v.events = append(*v.events, e)
}

// request adds the start and the end of a request that the client's arm serves.
func (v fakeClient) request(at time.Duration, e canaryapi.Event) {
	e.Flags |= canaryapi.Moved
	v.start(at)
	v.end(at, e)
}

var played = canaryapi.Event{Tried: 1, Succeeded: 1}

// judgeAfter lets all clients start at time 0, and returns the Judge as it is after the given
// time.
func judgeAfter(clients int, after time.Duration, act func(fakeClient)) *Judge {
	var events []canaryapi.Event
	random := rand.New(rand.NewPCG(1, 1))
	for id := range clients {
		act(fakeClient{&events, uint64(id), random.IntN(2) == 1})
	}
	slices.SortStableFunc(events, func(a, b canaryapi.Event) int { return cmp.Compare(a.At, b.At) })
	j := New(defaultSettings())
	for i := 0; i < len(events) && events[i].At < after; i++ {
		j.Add(&events[i])
	}
	j.Advance(after)
	return j
}

func harmedMetrics(j *Judge) (names []string) {
	for _, r := range j.Results() {
		if r.State == Harmed {
			names = append(names, r.Name)
		}
	}
	return names
}

func TestHarmIsNamed(t *testing.T) {
	for _, c := range []struct {
		name  string
		after time.Duration
		act   func(fakeClient)
		want  []string
	}{
		{"an arm that hangs has no answer to time", 10 * time.Second, func(v fakeClient) {
			if v.canary {
				v.start(0)
			} else {
				v.request(0, canaryapi.Event{})
			}
		}, []string{"error-free requests", "latency"}},
		{"errors are stopped before any client is fully observed", time.Second, func(v fakeClient) {
			if v.canary {
				v.request(0, canaryapi.Event{Flags: canaryapi.Failed})
			} else {
				v.request(0, canaryapi.Event{})
			}
		}, []string{"error-free requests"}},
		{"errors that begin after the clients were observed", 160 * time.Second, func(v fakeClient) {
			v.request(0, played)
			if v.canary {
				v.request(2*time.Minute, canaryapi.Event{Flags: canaryapi.Failed})
			}
		}, []string{"error-free requests"}},
		{"clients that play once where they played thrice", 10 * time.Second, func(v fakeClient) {
			v.request(0, played)
			if !v.canary {
				v.request(3*time.Second, played)
				v.request(6*time.Second, played)
			}
		}, []string{"play per client"}},
		{"a success that production serves, after an arm's answer", 10 * time.Second, func(v fakeClient) {
			v.request(0, canaryapi.Event{})
			if !v.canary {
				v.end(time.Second, played)
			}
		}, []string{"play rate", "play per client"}},
	} {
		j := judgeAfter(1000, c.after, c.act)
		if got := harmedMetrics(j); !slices.Equal(got, c.want) || j.State() != Harmed {
			t.Errorf("%s: %s, with harm to %q", c.name, j.State(), got)
		}
	}
}

func TestASuccessThatComesALittleLaterIsNoHarm(t *testing.T) {
	j := judgeAfter(20_000, time.Minute, func(v fakeClient) {
		v.request(0, canaryapi.Event{Tried: 1, Succeeded: 1, Took: 990*time.Millisecond + time.Duration(v.flags())*15*time.Millisecond})
	})
	if state := j.State(); state != Cleared {
		t.Errorf("%s, with harm to %q", state, harmedMetrics(j))
	}
}

func TestWhatProvesNothingDoesNotClear(t *testing.T) {
	for name, j := range map[string]*Judge{
		"no traffic":                     judgeAfter(0, time.Hour, nil),
		"few clients":                    judgeAfter(50, time.Hour, func(v fakeClient) { v.request(0, played) }),
		"clients that are still young":   judgeAfter(20_000, 9*time.Second, func(v fakeClient) { v.request(0, played) }),
		"no success in either arm":       judgeAfter(20_000, time.Hour, func(v fakeClient) { v.request(0, canaryapi.Event{Tried: 1}) }),
		"nothing but errors":             judgeAfter(20_000, time.Hour, func(v fakeClient) { v.request(0, canaryapi.Event{Tried: 1, Succeeded: 1, Flags: canaryapi.Failed}) }),
		"clients that no arm has served": judgeAfter(20_000, time.Hour, func(v fakeClient) { v.end(0, played) }),
		"arms that both refuse, and clients that play all the same": judgeAfter(20_000, time.Hour, func(v fakeClient) {
			v.request(0, canaryapi.Event{Flags: canaryapi.Refused})
			v.end(time.Second, played)
		}),
		"arms that both hang, likewise": judgeAfter(20_000, time.Hour, func(v fakeClient) {
			v.start(0)
			v.end(time.Second, played)
		}),
		"many requests of a few clients": judgeAfter(10, time.Hour, func(v fakeClient) {
			for i := range 5000 {
				v.request(time.Duration(i)*time.Millisecond, canaryapi.Event{Tried: 1, Succeeded: uint8(v.id % 2)})
			}
		}),
	} {
		if state := j.State(); state != Open {
			t.Errorf("%s: %s", name, state)
		}
	}
}

func TestLatencyThatNobodyWouldNoticeClears(t *testing.T) {
	for name, took := range map[string][2]time.Duration{
		"both under the floor": {time.Millisecond, 10 * time.Millisecond},
		"slower by 1%":         {100 * time.Millisecond, 101 * time.Millisecond},
		"faster":               {time.Second, 100 * time.Millisecond},
	} {
		j := judgeAfter(20_000, time.Minute, func(v fakeClient) { v.request(0, canaryapi.Event{Tried: 1, Succeeded: 1, Took: took[v.flags()]}) })
		if state := j.State(); state != Cleared {
			t.Errorf("%s: %s: %+v", name, state, j.Results())
		}
	}
}

func TestBoundsContainTheTrueChange(t *testing.T) {
	j := judgeAfter(20_000, 10*time.Second, func(v fakeClient) {
		e := canaryapi.Event{Tried: 1, Succeeded: 1, Took: 100 * time.Millisecond}
		if v.canary {
			e.Took, e.Succeeded = 150*time.Millisecond, uint8(min(v.id%5, 1))
		}
		v.request(0, e)
	})
	for i, want := range []struct{ baseline, change float64 }{{1, -0.2}, {1, -0.2}, {1, 0}, {100, 0.5}} {
		r := j.Results()[i]
		if math.Abs(r.Baseline-want.baseline) > 1e-6 || math.Abs(r.Canary/r.Baseline-1-want.change) > 0.01 ||
			r.Low > want.change || r.High < want.change || r.High-r.Low > 0.08 || r.Clients != 20_000 {
			t.Errorf("got %+v, want %+v", r, want)
		}
	}
}
