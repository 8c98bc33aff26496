package canary

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/canary/internal/live"
)

// LiveNumbers are the results of a live experiment. The client counts include only those that
// were observed for all of Live.Observe.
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
	// The means cover Clients clients, of both arms together, each in its first Seconds. That is
	// Live.Observe, unless harm was shown over a shorter or longer time.
	Clients  int     `json:"clients"`
	Seconds  float64 `json:"seconds"`
	Baseline float64 `json:"baseline"`
	Canary   float64 `json:"canary"`
	// Low and High bound the canary's true change, as a share of the baseline. They stay valid
	// however often they are read. A side with no bound yet is nil.
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
	Margin float64  `json:"margin"`
}

// minOutageClients is how many clients the baseline must have answered before an experiment is
// aborted early because it fails most of them.
const minOutageClients = 100

// A liveJudge merges the events of all proxies in time order, since one client may use several,
// and feeds them to a live.Judge.
type liveJudge struct {
	tenant  *tenant
	judge   *live.Judge
	pending []canaryapi.Event // held until every proxy has reported past them
	full    bool              // some proxy's event log is full
}

func newLiveJudge(t *tenant) *liveJudge {
	return &liveJudge{tenant: t, judge: live.New(t.judgeSettings)}
}

func (j *liveJudge) add(_ *member, r canaryapi.Report) error {
	j.pending = append(j.pending, r.Events...)
	j.full = j.full || r.Full
	return nil
}

func (j *liveJudge) decide(_ context.Context, f *fleet, e *Experiment) (parity.Verdict, string, error) {
	t := j.tenant
	through := f.through()
	slices.SortStableFunc(j.pending, func(a, b canaryapi.Event) int { return cmp.Compare(a.At, b.At) })
	added := 0
	for ; added < len(j.pending) && j.pending[added].At < through; added++ {
		j.judge.Add(&j.pending[added])
	}
	j.pending = slices.Delete(j.pending, 0, added)
	j.judge.Advance(through)

	n := liveNumbers(j.judge)
	e.Live = n
	clients := fmt.Sprintf("%s on the canary and %s on the baseline", phrase.Count(n.CanaryClients, "client"), phrase.Number(n.BaselineClients))
	state := j.judge.State()
	enough := min(n.BaselineClients, n.CanaryClients) >= t.MinClients
	answered, healthy := j.judge.BaselineHealth()
	over := slices.ContainsFunc(f.members, func(m *member) bool { return m.done && m.through == through })
	switch {
	case state == live.Harmed:
		return parity.Fail, n.failReason(), nil
	case 2*healthy <= answered && (answered >= minOutageClients || over && n.BaselineClients > 0):
		return "", "", fmt.Errorf("the baseline does not work: of %s that it answered, %s got anything but errors; check the proxies' control leg",
			phrase.Count(answered, "client"), phrase.Number(healthy))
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
	return parity.Inconclusive, n.inconclusiveReason(clients), nil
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
	for _, r := range j.Results() {
		n.Metrics = append(n.Metrics, Metric{
			Name: r.Name, Unit: r.Unit, State: string(r.State), Clients: r.Clients, Seconds: r.Age.Seconds(),
			Baseline: r.Baseline, Canary: r.Canary, Low: finite(r.Low), High: finite(r.High), Margin: r.Margin,
		})
	}
	return n
}

func (n *LiveNumbers) failReason() string {
	var harms []string
	for _, m := range n.Metrics {
		if m.State == string(live.Harmed) {
			harms = append(harms, fmt.Sprintf("%s is %s on the canary and %s on the baseline, in the first %g s of %s",
				m.Name, phrase.Metric(m.Canary, m.Unit), phrase.Metric(m.Baseline, m.Unit), m.Seconds, phrase.Count(m.Clients, "client")))
		}
	}
	return "harm is shown: " + strings.Join(harms, "; ")
}

func (n *LiveNumbers) inconclusiveReason(clients string) string {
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
