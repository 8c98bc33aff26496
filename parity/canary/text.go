package canary

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/darkfork/darkfork/parity/internal/phrase"
)

// WriteText shows experiments with their numbers, for a person.
func WriteText(w io.Writer, experiments ...Experiment) error {
	p := page{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	if len(experiments) == 0 {
		p.line("no version has been announced")
	}
	for i, e := range experiments {
		if i > 0 {
			p.line("")
		}
		p.experiment(e)
	}
	return p.Flush()
}

type page struct{ *tabwriter.Writer }

// line keeps what a publisher or a service chose from acting on the terminal.
func (p page) line(cells ...string) {
	for i := range cells {
		cells[i] = phrase.Inert(cells[i])
	}
	fmt.Fprintln(p, strings.Join(cells, "\t"))
}

func (p page) indented(format string, args ...any) { p.line("  " + fmt.Sprintf(format, args...)) }

func (p page) experiment(e Experiment) {
	title := fmt.Sprintf("%s  %s %s", strings.ToUpper(cmp.Or(string(e.Verdict), string(e.State))), e.Tenant, e.Version)
	if e.BaselineVersion != "" {
		title += " against " + e.BaselineVersion
	}
	if e.Attempt > 1 {
		title += fmt.Sprint(", attempt ", e.Attempt)
	}
	p.line(title)
	if e.Reason != "" {
		p.indented("%s", e.Reason)
	}
	facts := []string{e.ID, "announced " + e.Announced.Format("2006-01-02 15:04:05 MST"), e.Mode}
	if !e.Started.IsZero() {
		proxies := strings.Replace(phrase.Count(e.Proxies, "proxy"), "proxys", "proxies", 1)
		facts = append(facts, fmt.Sprintf("%v of %v", duration(e.Seconds), duration(e.WindowSeconds)), proxies)
	}
	if e.Resumed > 0 {
		facts = append(facts, "resumed "+phrase.Count(e.Resumed, "time"))
	}
	p.indented("%s", strings.Join(facts, ", "))
	if e.awaitsCallback() && e.Callback.Problem != "" {
		p.indented("the callback has not taken the verdict yet: %s", e.Callback.Problem)
	}
	if e.Dark != nil {
		p.dark(e.Dark)
	}
	if e.Live != nil {
		p.live(e.Live)
	}
}

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second)
}

func (p page) dark(n *DarkNumbers) {
	number := phrase.Number
	p.indented("%s: %s pass, %s fail, %s inconclusive", phrase.Count(n.Clients.Total, "client"), number(n.Clients.Pass), number(n.Clients.Fail), number(n.Clients.Inconclusive))
	p.indented("%s: %s compared, %s uncompared; %s dropped", phrase.Count(n.Pairs.Total, "pair"), number(n.Pairs.Compared), number(n.Pairs.Uncompared), number(n.Pairs.Dropped))
	for _, u := range n.Uncompared {
		p.indented("%s uncompared: %s", phrase.Count(u.Pairs, "pair"), u.Reason)
	}
	for _, f := range n.Causes {
		p.line("  cause", phrase.Count(f.Clients, "client"), f.Route, f.Path, f.Kind)
	}
	for _, f := range n.Noise {
		p.line("  noise", phrase.Count(f.Pairs, "pair"), f.Route, f.Path, f.Kind)
	}
	for _, warning := range n.Warnings {
		p.indented("warning: %s", warning)
	}
}

func (p page) live(n *LiveNumbers) {
	p.line("  ", "baseline", "canary", "change lies within", "margin", "state")
	for _, m := range n.Metrics {
		baseline, canary, bounds := m.show(m.Baseline), m.show(m.Canary), change(m.Low)+" to "+change(m.High)
		if m.Clients == 0 {
			baseline, canary, bounds = "-", "-", "-"
		}
		p.line("  "+m.Name, baseline, canary, bounds, phrase.Limit(m.Margin), m.State)
	}
	p.line("  clients observed", phrase.Number(n.BaselineClients), phrase.Number(n.CanaryClients))
}

func change(bound *float64) string {
	if bound == nil {
		return "?"
	}
	return fmt.Sprintf("%+.1f%%", *bound*100)
}
