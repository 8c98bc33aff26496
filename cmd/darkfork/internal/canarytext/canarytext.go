// Package canarytext prints experiments for the canary commands.
package canarytext

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/canary"
)

// Write prints experiments and their numbers.
func Write(w io.Writer, experiments []canary.Experiment) error {
	t := textWriter{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	if len(experiments) == 0 {
		t.line("no version has been announced")
	}
	for i, e := range experiments {
		if i > 0 {
			t.line("")
		}
		t.experiment(e)
	}
	return t.Flush()
}

type textWriter struct{ *tabwriter.Writer }

// line writes one row. It escapes control characters, so that text from a publisher or a service
// cannot act on the terminal.
func (t textWriter) line(cells ...string) {
	for i := range cells {
		cells[i] = phrase.Inert(cells[i])
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

func (t textWriter) indented(format string, args ...any) { t.line("  " + fmt.Sprintf(format, args...)) }

func (t textWriter) experiment(e canary.Experiment) {
	verdict := strings.ToUpper(cmp.Or(string(e.Verdict), string(e.State)))
	if e.Verdict == parity.Pass && e.Dark != nil && e.Dark.Covers != "" {
		verdict += " for " + e.Dark.Covers
	}
	title := fmt.Sprintf("%s  %s %s", verdict, e.Tenant, e.Version)
	if e.BaselineVersion != "" {
		title += " against " + e.BaselineVersion
	}
	if e.Attempt > 1 {
		title += fmt.Sprint(", attempt ", e.Attempt)
	}
	t.line(title)
	if e.Reason != "" {
		t.indented("%s", e.Reason)
	}
	facts := []string{e.ID, "announced " + e.Announced.Format("2006-01-02 15:04:05 MST"), e.Mode}
	if !e.Started.IsZero() {
		proxies := strings.Replace(phrase.Count(e.Proxies, "proxy"), "proxys", "proxies", 1)
		facts = append(facts, fmt.Sprintf("%v of %v", duration(e.Seconds), duration(e.WindowSeconds)), proxies)
	}
	if e.Resumed > 0 {
		facts = append(facts, "resumed "+phrase.Count(e.Resumed, "time"))
	}
	t.indented("%s", strings.Join(facts, ", "))
	if e.Callback != nil && e.Callback.Taken.IsZero() && e.Callback.Problem != "" {
		t.indented("the callback has not taken the verdict yet: %s", e.Callback.Problem)
	}
	if e.Dark != nil {
		t.dark(e.Dark)
	}
	if e.Live != nil {
		t.live(e.Live)
	}
}

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second)
}

func (t textWriter) dark(n *canary.DarkNumbers) {
	number := phrase.Number
	t.indented("%s: %s pass, %s fail, %s inconclusive", phrase.Count(n.Clients.Total, "client"), number(n.Clients.Pass), number(n.Clients.Fail), number(n.Clients.Inconclusive))
	t.indented("%s: %s compared, %s uncompared; %s dropped", phrase.Count(n.Pairs.Total, "pair"), number(n.Pairs.Compared), number(n.Pairs.Uncompared), number(n.Pairs.Dropped))
	for _, u := range n.Uncompared {
		t.indented("%s uncompared: %s", phrase.Count(u.Pairs, "pair"), u.Reason)
	}
	if n.Pairs.MissedWrites > 0 {
		t.indented("the test path missed %s", phrase.Count(n.Pairs.MissedWrites, "write"))
	}
	for _, f := range n.Causes {
		t.line("  cause", phrase.Count(f.Clients, "client"), f.Route, f.Path, cmp.Or(f.Statuses, f.Kind))
	}
	for _, a := range n.Accepted {
		t.indented("accepted: %s, %s, until %s: %s", a.Cause, phrase.Count(a.Clients, "client"), a.Until, a.Reason)
	}
	for _, f := range n.Noise {
		t.line("  noise", phrase.Count(f.Pairs, "pair"), f.Route, f.Path, f.Kind)
	}
	for _, warning := range n.Warnings {
		t.indented("warning: %s", warning)
	}
}

func (t textWriter) live(n *canary.LiveNumbers) {
	t.line("  ", "baseline", "canary", "change lies within", "margin", "state")
	for _, m := range n.Metrics {
		baselineMean, canaryMean, bounds := phrase.Metric(m.Baseline, m.Unit), phrase.Metric(m.Canary, m.Unit), change(m.Low)+" to "+change(m.High)
		if m.Clients == 0 {
			baselineMean, canaryMean, bounds = "-", "-", "-"
		}
		t.line("  "+m.Name, baselineMean, canaryMean, bounds, phrase.Limit(m.Margin), m.State)
	}
	t.line("  clients observed", phrase.Number(n.BaselineClients), phrase.Number(n.CanaryClients))
}

func change(bound *float64) string {
	if bound == nil {
		return "?"
	}
	return fmt.Sprintf("%+.1f%%", *bound*100)
}
