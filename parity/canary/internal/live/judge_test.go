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

func defaults() Settings {
	return Settings{
		Successes: []Success{{"play", 0.05}}, ErrorMargin: 0.05, LatencyMargin: 0.05,
		LatencyFloor: 20 * time.Millisecond, Observe: 10 * time.Second, Window: 10 * time.Minute,
	}
}

// A visit writes one client's events.
type visit struct {
	events *[]canaryapi.Event
	id     uint64
	canary bool
}

func (v visit) flags() canaryapi.Flags {
	if v.canary {
		return canaryapi.Canary
	}
	return 0
}

func (v visit) begins(at time.Duration) {
	*v.events = append(*v.events, canaryapi.Event{At: at, Client: v.id, Flags: v.flags() | canaryapi.Moved})
}

func (v visit) ends(at time.Duration, e canaryapi.Event) {
	e.At, e.Client, e.Flags = at+e.Took, v.id, e.Flags|v.flags()|canaryapi.Ended
	*v.events = append(*v.events, e)
}

func (v visit) asks(at time.Duration, e canaryapi.Event) {
	e.Flags |= canaryapi.Moved
	v.begins(at)
	v.ends(at, e)
}

var plays = canaryapi.Event{Tried: 1, Succeeded: 1}

// judged has all clients begin at once, and looks after the given time.
func judged(clients int, after time.Duration, act func(visit)) *Judge {
	var events []canaryapi.Event
	random := rand.New(rand.NewPCG(1, 1))
	for id := range clients {
		act(visit{&events, uint64(id), random.IntN(2) == 1})
	}
	slices.SortStableFunc(events, func(a, b canaryapi.Event) int { return cmp.Compare(a.At, b.At) })
	j := New(defaults())
	for i := 0; i < len(events) && events[i].At < after; i++ {
		j.Add(&events[i])
	}
	j.Advance(after)
	return j
}

func harmed(j *Judge) (names []string) {
	for _, r := range j.Readings() {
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
		act   func(visit)
		want  []string
	}{
		{"an arm that hangs has no answer to time", 10 * time.Second, func(v visit) {
			if v.canary {
				v.begins(0)
			} else {
				v.asks(0, canaryapi.Event{})
			}
		}, []string{"error-free requests", "latency"}},
		{"errors are stopped before any client is fully observed", time.Second, func(v visit) {
			if v.canary {
				v.asks(0, canaryapi.Event{Flags: canaryapi.Failed})
			} else {
				v.asks(0, canaryapi.Event{})
			}
		}, []string{"error-free requests"}},
		{"errors that begin after the clients were observed", 160 * time.Second, func(v visit) {
			if v.asks(0, plays); v.canary {
				v.asks(2*time.Minute, canaryapi.Event{Flags: canaryapi.Failed})
			}
		}, []string{"error-free requests"}},
		{"clients that play once where they played thrice", 10 * time.Second, func(v visit) {
			if v.asks(0, plays); !v.canary {
				v.asks(3*time.Second, plays)
				v.asks(6*time.Second, plays)
			}
		}, []string{"play per client"}},
		{"a success that production serves, after an arm's answer", 10 * time.Second, func(v visit) {
			if v.asks(0, canaryapi.Event{}); !v.canary {
				v.ends(time.Second, plays)
			}
		}, []string{"play rate", "play per client"}},
	} {
		j := judged(1000, c.after, c.act)
		if got := harmed(j); !slices.Equal(got, c.want) || j.State() != Harmed {
			t.Errorf("%s: %s, with harm to %q", c.name, j.State(), got)
		}
	}
}

func TestASuccessThatComesALittleLaterIsNoHarm(t *testing.T) {
	j := judged(20_000, time.Minute, func(v visit) {
		v.asks(0, canaryapi.Event{Tried: 1, Succeeded: 1, Took: 990*time.Millisecond + time.Duration(v.flags())*15*time.Millisecond})
	})
	if state := j.State(); state != Cleared {
		t.Errorf("%s, with harm to %q", state, harmed(j))
	}
}

func TestWhatProvesNothingDoesNotClear(t *testing.T) {
	for name, j := range map[string]*Judge{
		"no traffic":                     judged(0, time.Hour, nil),
		"few clients":                    judged(50, time.Hour, func(v visit) { v.asks(0, plays) }),
		"clients that are still young":   judged(20_000, 9*time.Second, func(v visit) { v.asks(0, plays) }),
		"no success in either arm":       judged(20_000, time.Hour, func(v visit) { v.asks(0, canaryapi.Event{Tried: 1}) }),
		"nothing but errors":             judged(20_000, time.Hour, func(v visit) { v.asks(0, canaryapi.Event{Tried: 1, Succeeded: 1, Flags: canaryapi.Failed}) }),
		"clients that no arm has served": judged(20_000, time.Hour, func(v visit) { v.ends(0, plays) }),
		"arms that both refuse, and clients that play all the same": judged(20_000, time.Hour, func(v visit) {
			v.asks(0, canaryapi.Event{Flags: canaryapi.Refused})
			v.ends(time.Second, plays)
		}),
		"arms that both hang, likewise": judged(20_000, time.Hour, func(v visit) {
			v.begins(0)
			v.ends(time.Second, plays)
		}),
		"many requests of a few clients": judged(10, time.Hour, func(v visit) {
			for i := range 5000 {
				v.asks(time.Duration(i)*time.Millisecond, canaryapi.Event{Tried: 1, Succeeded: uint8(v.id % 2)})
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
		j := judged(20_000, time.Minute, func(v visit) { v.asks(0, canaryapi.Event{Tried: 1, Succeeded: 1, Took: took[v.flags()]}) })
		if state := j.State(); state != Cleared {
			t.Errorf("%s: %s: %+v", name, state, j.Readings())
		}
	}
}

func TestReadingsHoldTheTrueChange(t *testing.T) {
	j := judged(20_000, 10*time.Second, func(v visit) {
		e := canaryapi.Event{Tried: 1, Succeeded: 1, Took: 100 * time.Millisecond}
		if v.canary {
			e.Took, e.Succeeded = 150*time.Millisecond, uint8(min(v.id%5, 1))
		}
		v.asks(0, e)
	})
	for i, want := range []struct{ baseline, change float64 }{{1, -0.2}, {1, -0.2}, {1, 0}, {100, 0.5}} {
		r := j.Readings()[i]
		if math.Abs(r.Baseline-want.baseline) > 1e-6 || math.Abs(r.Canary/r.Baseline-1-want.change) > 0.01 ||
			r.Low > want.change || r.High < want.change || r.High-r.Low > 0.08 || r.Clients != 20_000 {
			t.Errorf("got %+v, want %+v", r, want)
		}
	}
}
