package main

import (
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/parity/table"
)

const logProgressEvery = 5 * time.Second

// A progress shows a table's current step: as a bar on a terminal, and otherwise in log lines.
type progress struct {
	*cli.Bar
	step     string
	loggedAt time.Time
}

func newProgress() *progress { return &progress{Bar: cli.NewBar(), loggedAt: time.Now()} }

func (p *progress) update(at table.Progress) {
	if p.Terminal {
		p.draw(at)
		return
	}
	if time.Since(p.loggedAt) < logProgressEvery {
		return
	}
	details := []any{"table", at.Table, "step", at.Step}
	if at.Rows > 0 {
		details = append(details, "rows", at.Rows)
	} else if at.Done >= 0 {
		details = append(details, "done", fmt.Sprintf("%.0f%%", 100*at.Done))
	}
	p.Logger.Info("progress", details...)
	p.loggedAt = time.Now()
}

func (p *progress) draw(at table.Progress) {
	step := fmt.Sprintf("%s: %s", at.Table, at.Step)
	if at.Rows > 0 {
		step += " rows"
	}
	if step != p.step {
		p.step = step
		p.End()
	}
	if label := progressbar.OptionSetDescription(step); at.Rows > 0 {
		p.Draw(int(at.Rows), -1, label, progressbar.OptionShowCount(), progressbar.OptionSetSpinnerChangeInterval(0))
	} else {
		p.Draw(min(max(int(100*at.Done), 0), 99), 100, label, progressbar.OptionSetPredictTime(false)) // the bar would finish at 100
	}
}
