package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity"
)

const (
	// maxRouteLabels is how many routes of a run have series of their own. The rest add up to otherRoutes.
	maxRouteLabels = 200
	otherRoutes    = "(other)"
	maxLabelSize   = 200

	scrapeTimeout = 8 * time.Second // Prometheus gives up after 10
)

type gauges struct {
	loading, unreadable, records            metric.Float64ObservableGauge
	run, lastPair                           metric.Float64ObservableGauge
	verdict, passRate, minPassRate, clients metric.Float64ObservableGauge
	failing, compared                       metric.Float64ObservableGauge
}

func (s *server) registerMetrics() (metric.Registration, error) {
	var all []metric.Observable
	var errs []error
	gauge := func(name, description string) metric.Float64ObservableGauge {
		g, err := s.Meter.Float64ObservableGauge(name, metric.WithDescription(description))
		all, errs = append(all, g), append(errs, err)
		return g
	}
	g := gauges{
		loading:     gauge("darkfork.lake.loading", "1 until the lake has been read once."),
		unreadable:  gauge("darkfork.lake.unreadable", "1 while the lake cannot be read."),
		records:     gauge("darkfork.lake.records", "Records that have been read."),
		run:         gauge("darkfork.parity.run.info", "1, with the name of the run that is judged."),
		lastPair:    gauge("darkfork.parity.last_pair.timestamp.seconds", "The time of the run's newest pair."),
		verdict:     gauge("darkfork.parity.verdict", "1 for the run's verdict, and 0 for the others."),
		passRate:    gauge("darkfork.parity.pass_rate", "The share of the run's clients that pass, from 0 to 1."),
		minPassRate: gauge("darkfork.parity.min_pass_rate", "The share that must pass."),
		clients:     gauge("darkfork.parity.clients", "The run's clients, by verdict."),
		failing:     gauge("darkfork.parity.failing_pairs", "The run's pairs that are over the threshold, by route."),
		compared:    gauge("darkfork.parity.compared_pairs", "The run's pairs that were compared, by route."),
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return s.Meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		status := s.live.Status()
		o.ObserveFloat64(g.loading, oneIf(status.Loading))
		o.ObserveFloat64(g.unreadable, oneIf(status.Error != ""))
		o.ObserveFloat64(g.records, float64(status.Records))
		if !status.Loading && status.Error == "" { // a part of a lake has no verdict
			for _, r := range s.watchedRuns(ctx) {
				g.observe(o, r)
			}
		}
		return nil
	}, all...)
}

// watchedRuns judges the options' run, or else the newest of each source. It leaves out a run that
// is not there yet, or is not judged in time.
func (s *server) watchedRuns(ctx context.Context) (results []*parity.Result) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	names := []string{""}
	if runs, err := s.live.Runs(ctx); err == nil && s.Parity.Run == "" &&
		slices.ContainsFunc(runs, func(r parity.RunInfo) bool { return r.Source != runs[0].Source }) {
		names = []string{"live", "replay"}
	}
	for _, name := range names {
		if r, err := s.live.Result(ctx, parity.Query{Run: name}); err == nil && r.Run != "" {
			results = append(results, r)
		}
	}
	return results
}

func (g gauges) observe(o metric.Observer, r *parity.Result) {
	set := func(gauge metric.Float64Observable, value float64, labels ...attribute.KeyValue) {
		o.ObserveFloat64(gauge, value, metric.WithAttributes(append(labels, label("source", r.Source))...))
	}
	set(g.run, 1, label("run", r.Run))
	if !r.Last.IsZero() {
		set(g.lastPair, float64(r.Last.Unix()))
	}
	set(g.passRate, r.PassRate)
	set(g.minPassRate, r.MinPassRate)
	for verdict, n := range map[parity.Verdict]int{parity.Pass: r.Clients.Pass, parity.Fail: r.Clients.Fail, parity.Inconclusive: r.Clients.Inconclusive} {
		set(g.verdict, oneIf(r.Verdict == verdict), label("verdict", string(verdict)))
		set(g.clients, float64(n), label("verdict", string(verdict)))
	}
	for route, pairs := range pairsByRoute(r) {
		set(g.failing, float64(pairs.failing), route)
		set(g.compared, float64(pairs.compared), route)
	}
}

type routePairs struct{ failing, compared int }

// pairsByRoute gives labels to the routes with the most failing pairs, and then to the busiest.
func pairsByRoute(r *parity.Result) map[attribute.KeyValue]routePairs {
	routes := slices.Clone(r.Routes)
	slices.SortStableFunc(routes, func(a, b parity.Route) int { return cmp.Compare(b.Failing, a.Failing) })
	byRoute := map[attribute.KeyValue]routePairs{}
	others := routePairs{compared: r.Pairs.Compared}
	for _, c := range r.Results { // Routes may not hold all
		others.failing += c.Failing
	}
	for _, route := range routes[:min(len(routes), maxRouteLabels)] {
		key := label("route", route.Route)
		byRoute[key] = routePairs{byRoute[key].failing + route.Failing, byRoute[key].compared + route.Compared}
		others = routePairs{others.failing - route.Failing, others.compared - route.Compared}
	}
	if len(routes) > maxRouteLabels {
		key := label("route", otherRoutes)
		byRoute[key] = routePairs{byRoute[key].failing + others.failing, byRoute[key].compared + others.compared}
	}
	return byRoute
}

// label makes text from the lake fit for a label. One that is not UTF-8 would fail the whole scrape.
func label(name, value string) attribute.KeyValue {
	return attribute.String(name, payload.Truncate(strings.ToValidUTF8(value, "\ufffd"), maxLabelSize))
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
