package report

import (
	"math"
	"slices"
	"strconv"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// A chart is the trend, with coordinates as percentages of the plot's size. It is drawn
// here because go-analyze/charts would add 1.7 MB to the binary for a picture of fixed
// proportions, whose text shrinks with the window and whose points have no tooltips.
type chart struct {
	Levels     []level
	Required   level
	Points     []point
	AnyAnomaly bool
	Changes    string // the changes of settings, newest first
}

type level struct{ Y, Label string }

type point struct {
	X, Y, FromX, FromY  string // From is the point before, if there is one
	Title, Rate         string
	Label               string // under the axis, if there is room
	Minor               bool   // a narrow window has no room for its label
	This, Anomaly       bool
	Changed             bool
	ShowRate, RateBelow bool
}

const (
	chartLabels = 7
	chartRates  = 14 // with at most this many points, each shows its rate
)

func cssPercent(share float64) string {
	return strconv.FormatFloat(math.Round(share*1e4)/100, 'f', -1, 64) + "%"
}

// newChart returns nil if there is no trend to draw.
func newChart(r *parity.Result) *chart {
	runs := recent(r, pageRuns)
	if len(runs) < 2 {
		return nil
	}
	// The axis zooms in as pass rates near 100%, where a migration spends its last months.
	lowest, floor := min(r.MinPassRate, slices.Min(mapSlice(runs, func(t parity.TrendPoint) float64 { return t.PassRate }))), 0.0
	for _, f := range []float64{.2, .4, .6, .8, .92, .96, .98} {
		if f < lowest {
			floor = f
		}
	}
	y := func(rate float64) string { return cssPercent((1 - rate) / (1 - floor)) }

	c := &chart{Required: level{y(r.MinPassRate), phrase.Limit(r.MinPassRate)}}
	for i := range 5 {
		rate := floor + (1-floor)*float64(i)/4
		c.Levels = append(c.Levels, level{y(rate), phrase.Percent(math.Round(rate*1e4)/1e4, 0)})
	}
	step := (len(runs) + chartLabels - 1) / chartLabels
	for i, t := range runs {
		p := point{
			X: cssPercent(0.04 + 0.92*float64(i)/float64(len(runs)-1)), Y: y(t.PassRate), Rate: phrase.Percent(t.PassRate, r.MinPassRate),
			This: t.Run == r.Run, Anomaly: t.Anomaly, Changed: len(t.Changed) > 0,
		}
		p.Title = join("; ", safeText(t.Run)+": "+p.Rate+" of "+phrase.Count(t.Clients, "client"), trendNotes(t))
		p.ShowRate = p.This || p.Anomaly || len(runs) <= chartRates
		p.RateBelow = p.Anomaly && t.PassRate > floor+(1-floor)/6 // under the dip, unless that would touch the axis
		if back := len(runs) - 1 - i; back%step == 0 {
			p.Label, p.Minor = cutMiddle(inert(t.Run), 14), back/step%3 != 0 && len(runs) > 3
		}
		if i > 0 {
			p.FromX, p.FromY = c.Points[i-1].X, c.Points[i-1].Y
		}
		c.Points = append(c.Points, p)
		c.AnyAnomaly = c.AnyAnomaly || p.Anomaly
		if p.Changed {
			c.Changes = join("; ", settingsChanged(t.Changed)+" in "+safeText(t.Run), c.Changes)
		}
	}
	return c
}
