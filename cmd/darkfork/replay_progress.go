package main

import (
	"math"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/proxy/replay"
)

const progressLogInterval = 10 * time.Second

// A progress shows how far a replay has come: as a bar on a terminal, and in log lines elsewhere.
type progress struct {
	*cli.Bar
	started time.Time

	loggedAt   time.Time
	loggedDone int
}

func newProgress() *progress { return &progress{Bar: cli.NewBar(), started: time.Now()} }

func (p *progress) update(s replay.Summary) {
	if !p.Terminal {
		p.log(s)
		return
	}
	// Work that an earlier process did is left out, since it would inflate the rate.
	p.Draw(s.Done-s.Earlier, max(1, s.Total-s.Earlier), progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString(""))
}

// log logs progress every progressLogInterval. It logs nothing while the run is stalled, since
// replay has logged the reason.
func (p *progress) log(s replay.Summary) {
	since := time.Since(p.loggedAt)
	switch {
	case p.loggedAt.IsZero():
	case since < progressLogInterval:
		return
	case s.Done > p.loggedDone:
		rate := float64(s.Done-p.loggedDone) / since.Seconds()
		p.Logger.Info("progress", "done", s.Done, "of", s.Total, "per_second", math.Round(rate*10)/10,
			"left", time.Duration(float64(s.Total-s.Done)/rate)*time.Second, "failed", s.Failed, "refused", s.Refused, "retries", s.Retries)
	}
	p.loggedAt, p.loggedDone = time.Now(), s.Done
}

func (p *progress) elapsed() time.Duration { return time.Since(p.started).Round(time.Second / 10) }
