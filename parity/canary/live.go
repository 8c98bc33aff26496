package canary

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/canary/internal/live"
	"github.com/darkfork/darkfork/parity/internal/phrase"
)

// LiveNumbers count the clients that each arm has had for the whole time of Live.Observe.
type LiveNumbers struct {
	BaselineClients int      `json:"baseline_clients"`
	CanaryClients   int      `json:"canary_clients"`
	Metrics         []Metric `json:"metrics"`
}

// A Metric is a mean over clients, in each arm.
type Metric struct {
	Name string `json:"name"`
	Unit string `json:"unit"` // share, count or ms
	// State is harmed if harm is shown, cleared if harm beyond Margin is ruled out, or else open.
	State string `json:"state"`
	// It is over the Clients of both arms, each in its first Seconds. Those are not
	// Live.Observe if harm was shown at another age.
	Clients  int     `json:"clients"`
	Seconds  float64 `json:"seconds"`
	Baseline float64 `json:"baseline"`
	Canary   float64 `json:"canary"`
	// The canary's true change, as a share of the baseline, lies from Low to High, however
	// often one looks. A side with no bound yet is nil.
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
	Margin float64  `json:"margin"`
}

// minOutage is how many clients it takes to give up on a baseline that fails most of them.
const minOutage = 100

// A liveJudge puts the events of all proxies in order, since one client may use several.
type liveJudge struct {
	tenant  *tenant
	judge   *live.Judge
	waiting []canaryapi.Event // those that some proxy may still have earlier ones than
	full    bool
}

func newLiveJudge(t *tenant) *liveJudge { return &liveJudge{tenant: t, judge: live.New(t.judging)} }

func (j *liveJudge) take(_ *member, r canaryapi.Report) error {
	j.waiting, j.full = append(j.waiting, r.Events...), j.full || r.Full
	return nil
}

func (j *liveJudge) decide(_ context.Context, f *fleet, e *Experiment) (parity.Verdict, string, error) {
	t, through := j.tenant, f.through()
	slices.SortStableFunc(j.waiting, func(a, b canaryapi.Event) int { return cmp.Compare(a.At, b.At) })
	taken := 0
	for ; taken < len(j.waiting) && j.waiting[taken].At < through; taken++ {
		j.judge.Add(&j.waiting[taken])
	}
	j.waiting = slices.Delete(j.waiting, 0, taken)
	j.judge.Advance(through)

	n := liveNumbers(j.judge)
	e.Live = n
	clients := fmt.Sprintf("%s on the canary and %s on the baseline", phrase.Count(n.CanaryClients, "client"), phrase.Number(n.BaselineClients))
	state, enough := j.judge.State(), min(n.BaselineClients, n.CanaryClients) >= t.MinClients
	answered, served := j.judge.Baseline()
	over := slices.ContainsFunc(f.members, func(m *member) bool { return m.done && m.through == through })
	switch {
	case state == live.Harmed:
		return parity.Fail, n.harm(), nil
	case 2*served <= answered && (answered >= minOutage || over && n.BaselineClients > 0):
		return "", "", fmt.Errorf("the baseline does not work: of %s that it answered, %s got anything but errors; check the proxies' control leg",
			phrase.Count(answered, "client"), phrase.Number(served))
	case state == live.Cleared && enough && through >= t.Live.MinWindow:
		return parity.Pass, "harm beyond the margin is ruled out for every metric, with " + clients, nil
	case !over:
		return "", "", nil
	case j.full && through < t.Window:
		return parity.Inconclusive, "a proxy had no room for more events, with " + clients + ": lower live.share", nil
	case n.BaselineClients+n.CanaryClients == 0:
		return parity.Inconclusive, "too little traffic: no client was observed; if there were requests, check the proxies' client_from and live_canary.moves, and live.share", nil
	case !enough:
		return parity.Inconclusive, fmt.Sprintf("too little traffic: %s; min_clients asks for %s on each", clients, phrase.Number(t.MinClients)), nil
	}
	return parity.Inconclusive, n.doubt(clients), nil
}

func liveNumbers(j *live.Judge) *LiveNumbers {
	finite := func(bound float64) *float64 {
		if math.IsInf(bound, 0) {
			return nil
		}
		return &bound
	}
	n := new(LiveNumbers)
	n.BaselineClients, n.CanaryClients = j.Clients()
	for _, r := range j.Readings() {
		n.Metrics = append(n.Metrics, Metric{
			Name: r.Name, Unit: r.Unit, State: string(r.State), Clients: r.Clients, Seconds: r.Age.Seconds(),
			Baseline: r.Baseline, Canary: r.Canary, Low: finite(r.Low), High: finite(r.High), Margin: r.Margin,
		})
	}
	return n
}

func (n *LiveNumbers) harm() string {
	var harms []string
	for _, m := range n.Metrics {
		if m.State == string(live.Harmed) {
			harms = append(harms, fmt.Sprintf("%s is %s on the canary and %s on the baseline, in the first %g s of %s",
				m.Name, m.show(m.Canary), m.show(m.Baseline), m.Seconds, phrase.Count(m.Clients, "client")))
		}
	}
	return "harm is shown: " + strings.Join(harms, "; ")
}

func (n *LiveNumbers) doubt(clients string) string {
	var open []string
	for _, m := range n.Metrics {
		if m.Baseline == 0 && m.Canary == 0 {
			return fmt.Sprintf("%s is 0 in both arms, with %s: check the success event's match and status, and live.observe", m.Name, clients)
		}
		if m.State == string(live.Open) {
			open = append(open, m.Name)
		}
	}
	return fmt.Sprintf("too little traffic: with %s, harm beyond the margin is not ruled out for %s", clients, strings.Join(open, ", "))
}

// show writes a value in the metric's unit.
func (m Metric) show(value float64) string {
	switch m.Unit {
	case live.Share:
		return phrase.Percent(value, 1)
	case live.Milliseconds:
		return fmt.Sprintf("%.1f ms", value)
	}
	return fmt.Sprintf("%.3f", value)
}
