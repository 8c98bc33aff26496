package main

import (
	"log/slog"
	"math"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/darkfork/darkfork/proxy/replay"
)

const logProgressEvery = 10 * time.Second

// A progress shows how far a replay has come: as a bar on a terminal, and in log
// lines elsewhere. Its logger keeps clear of the bar.
type progress struct {
	out      *os.File
	terminal bool
	logger   *slog.Logger
	started  time.Time

	loggedAt   time.Time
	loggedDone int

	mu  sync.Mutex
	bar *progressbar.ProgressBar // nil unless one is shown
}

func newProgress(out *os.File) *progress {
	p := &progress{out: out, terminal: term.IsTerminal(int(out.Fd())), started: time.Now()}
	p.logger = slog.New(slog.NewTextHandler(p, nil))
	return p
}

func (p *progress) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear() // the next update draws it again
	}
	return p.out.Write(line)
}

func (p *progress) update(s replay.Summary) {
	if p.terminal {
		p.draw(s)
	} else {
		p.log(s)
	}
}

// draw leaves out what an earlier process did, which would make the rate seem higher.
func (p *progress) draw(s replay.Summary) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar == nil {
		p.bar = progressbar.NewOptions(max(1, s.Total-s.Earlier), progressbar.OptionSetWriter(p.out), progressbar.OptionFullWidth(),
			progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString(""), progressbar.OptionClearOnFinish())
		return // it has no time yet to take a rate over
	}
	_ = p.bar.Set(s.Done - s.Earlier) // it fails only if the terminal has gone
}

// log is silent while the run waits: the reason for that has been logged.
func (p *progress) log(s replay.Summary) {
	since := time.Since(p.loggedAt)
	switch {
	case p.loggedAt.IsZero():
	case since < logProgressEvery:
		return
	case s.Done > p.loggedDone:
		rate := float64(s.Done-p.loggedDone) / since.Seconds()
		p.logger.Info("progress", "done", s.Done, "of", s.Total, "per_second", math.Round(rate*10)/10,
			"left", time.Duration(float64(s.Total-s.Done)/rate)*time.Second, "failed", s.Failed, "refused", s.Refused, "retries", s.Retries)
	}
	p.loggedAt, p.loggedDone = time.Now(), s.Done
}

func (p *progress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}

func (p *progress) elapsed() time.Duration { return time.Since(p.started).Round(time.Second / 10) }
