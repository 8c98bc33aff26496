package parity

import (
	"cmp"
	"fmt"
	"math/big"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const clientFromAdvice = "set the proxy's --client-from (client_from) to where requests carry the client's id"

// sameAsProdReason keeps a whole run from passing. Once one test leg is known to have led to
// production, the pairs that agree may only show production agreeing with itself.
const sameAsProdReason = "the test URL leads to production: give the new version's own address, or its own Host"

// maxProblem limits the bytes of a manifest's text that go into a client's reason.
const maxProblem = 200

// limits are what a run must meet to pass. Options describes each.
type limits struct {
	minPassRate, maxMissing, maxFailing *big.Rat
	minClients                          int
	maxSlowdown                         float64
}

// countsAsClient reports whether a client counts in its run. Requests with no id do not
// count as a client if all of them are on ignored routes, as health checks may be. Nor does a
// live client that only revalidated what it already had.
func countsAsClient(name string, c *score.Client) bool {
	if name == capture.Unidentified && isScanner(c) {
		return false
	}
	return c.Compared+c.Uncompared+c.Missing() > 0 || name != capture.Unidentified && (c.Revalidated == 0 || c.Done)
}

// failingPairs counts a client's pairs that are over the threshold. It returns 1 if the only
// failure was in a pair that a replay repeated, which c.Failing does not count.
func failingPairs(c *score.Client) int {
	if c.Over {
		return max(c.Failing, 1)
	}
	return 0
}

func (r run) fails(c *score.Client) bool {
	return c.Over && (r.maxFailing.Sign() == 0 || compareShare(failingPairs(c), max(c.Compared, 1), r.maxFailing) > 0)
}

// judgeClient returns a client's verdict, with a reason if it is inconclusive or forgiven.
func (r run) judgeClient(c *score.Client) (Verdict, string) {
	if r.fails(c) {
		return Fail, ""
	}
	switch reason := r.inconclusiveReason(c); {
	case reason != "":
		return Inconclusive, reason
	case c.Over:
		return Pass, fmt.Sprintf("--max-failing-pairs forgives %s of its %s", phrase.Number(failingPairs(c)), phrase.Count(c.Compared, "compared pair"))
	}
	return Pass, ""
}

// inconclusiveReason returns why a client could not pass even with no differences, or "" if
// it could.
func (r run) inconclusiveReason(c *score.Client) string {
	found := c.Found()
	switch route, mostlyUncompared := c.MostlyUncomparedRoute(); {
	case r.SameAsProd:
		return sameAsProdReason
	case r.writesFailure() != "":
		return r.writesFailure()
	case r.hasManifests() && !c.Done && found == 0:
		return "the replay did not reach it"
	case r.hasManifests() && !c.Done:
		return "the replay did not finish with it"
	case c.Missing() > 0:
		return "pairs that the replay made for it are missing"
	case mostlyUncompared:
		return "most pairs are uncompared on " + route + r.stateNote(route)
	case c.Problem != nil:
		return payload.Truncate(*c.Problem, maxProblem)
	case found == 0:
		return "the replay made no pair for it"
	case c.Compared == 0 && c.Revalidated > 0:
		return "production answered only 304, which has nothing to compare"
	case c.Compared == 0:
		return "all of its pairs are on ignored routes"
	case !c.Succeeded:
		return "production answered no compared pair with a 2xx that holds no error"
	}
	return ""
}

// A judgedClient is a client that counts in its run.
type judgedClient struct {
	*score.Client
	name    string
	verdict Verdict
	delta   float64
}

// judgedClients are judged once for a run, since each walk over many clients takes long.
type judgedClients struct {
	all    []judgedClient
	counts ClientCounts
}

func (r run) judgeClients() *judgedClients {
	j := cmp.Or(r.judged, new(judgedClients))
	if j.all != nil {
		return j
	}
	j.all, j.counts = make([]judgedClient, 0, len(r.Clients)), ClientCounts{Total: r.unnamedClients(), Inconclusive: r.unnamedClients()}
	for name, c := range r.Clients {
		if countsAsClient(name, c) {
			verdict, _ := r.judgeClient(c)
			j.all = append(j.all, judgedClient{c, name, verdict, c.Delta})
			j.counts.add(verdict, len(c.Accepted) > 0)
		}
	}
	return j
}

// failingClients yields the clients that fail, with their names.
func (r run) failingClients(yield func(string, *score.Client) bool) {
	for _, c := range r.judgeClients().all {
		if c.verdict == Fail && !yield(c.name, c.Client) {
			return
		}
	}
}

func countClients(r run) ClientCounts { return r.judgeClients().counts }

func (n *ClientCounts) add(verdict Verdict, accepted bool) {
	n.Total++
	switch verdict {
	case Pass:
		n.Pass++
		if accepted {
			n.Accepted++
		}
	case Fail:
		n.Fail++
	case Inconclusive:
		n.Inconclusive++
	}
}

func (n ClientCounts) passRate() float64 { return float64(n.Pass) / float64(max(n.Total, 1)) }

// judgeRun returns the verdict on a run whose counts are in result.
func (l limits) judgeRun(r run, result *Result, w window) (Verdict, string) {
	clients, pairs := result.Clients, result.Pairs
	unfinished := r.unfinishedReplay(result.Replay)
	if clients.Total == 0 {
		return Inconclusive, whyNoClients(r, pairs, w)
	}
	rate := fmt.Sprintf("%s of clients pass; %s must", phrase.Percent(result.PassRate, result.MinPassRate), phrase.Limit(result.MinPassRate))
	broken := l.brokenRoute(r)
	uncovered := l.coverageProblem(r, result)
	anonymous := unidentifiedProblem(r, pairs.Total)
	switch {
	case compareShare(clients.Pass+clients.Inconclusive, clients.Total, l.minPassRate) < 0:
		return Fail, rate
	case broken != "":
		return Fail, broken
	case r.SameAsProd:
		return Inconclusive, sameAsProdReason
	case r.writesFailure() != "":
		return Inconclusive, r.writesFailure()
	case unfinished != "":
		return Inconclusive, unfinished
	case compareShare(clients.Pass, clients.Total, l.minPassRate) < 0:
		return Inconclusive, fmt.Sprintf("%s, and %s could go either way", rate, phrase.Count(clients.Inconclusive, "inconclusive client"))
	case clients.Total < l.minClients:
		return Inconclusive, fmt.Sprintf("the run has %s; --min-clients asks for %s", phrase.Count(clients.Total, "client"), phrase.Number(l.minClients))
	case uncovered != "":
		return Inconclusive, uncovered
	case anonymous != "":
		return Inconclusive, anonymous
	}
	if clients.Accepted > 0 {
		rate += "; " + phrase.Count(clients.Accepted, "client") + " would fail but for accepted causes"
	}
	return Pass, withUntested(r, rate)
}

// unidentifiedProblem returns why the requests with no id keep a run from passing, or "" if
// they do not. They count as one client, but may come from any number.
func unidentifiedProblem(r run, pairs int) string {
	switch c := r.Clients[capture.Unidentified]; {
	case c == nil || isScanner(c):
	case 2*(c.Compared+c.Uncompared) > pairs:
		return capture.Unidentified + " holds most of the pairs: " + clientFromAdvice
	case r.fails(c):
		return capture.Unidentified + " fails, and may be many clients: " + clientFromAdvice
	}
	return ""
}

// compareShare compares part ÷ whole with limit, exactly.
func compareShare(part, whole int, limit *big.Rat) int {
	return big.NewRat(int64(part), int64(whole)).Cmp(limit)
}

func toFloat(share *big.Rat) float64 {
	f, _ := share.Float64()
	return f
}
