package parity

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"math/big"
	"time"

	"github.com/darkfork/darkfork/internal/share"
	"github.com/darkfork/darkfork/redact"
)

// Options say which run to judge, and how. The zero value judges the newest run
// by the defaults. A share is written as 5% or as 0.05.
type Options struct {
	// Run is the name of a run, or "live" or "replay" for the newest of that
	// source. Empty means the newest, in a lake that has only one source.
	Run string `yaml:"-"`

	// Since and Until, where set, leave out the records before Since and those
	// from Until on. The run is chosen from what is left.
	Since time.Time `yaml:"-"`
	Until time.Time `yaml:"-"`

	// Threshold is the largest delta with which a client passes. Default 5%.
	Threshold string `yaml:"threshold"`

	// MinPassRate is the share of clients that must pass. Default 99%.
	MinPassRate string `yaml:"min_pass_rate"`

	// MaxMissing is how many dropped, missing and unreadable records a run can
	// pass with, as a share of its pairs. Default 1%.
	MaxMissing string `yaml:"max_missing"`

	// MinClients is the fewest clients that a run can pass with. Default 1.
	MinClients int `yaml:"min_clients"`

	// Score makes a pair's delta that of its "worst" leaf, which is the
	// default, or the "mean" of all its leaves.
	Score string `yaml:"score"`

	Rules []Rule `yaml:"rules"`

	// Wait is how long to read the lake again and again while the run, or records
	// that its manifests or tallies tell of, have not arrived.
	Wait time.Duration `yaml:"-"`
	// Logger hears what is waited for. Nil means slog.Default.
	Logger *slog.Logger `yaml:"-"`

	// Clients, unless nil, yields distinct real ids, and the Result warns of those
	// that the run lacks. With Reveal it also has them in place of their tokens.
	// Both need the Redactor that the run was recorded with.
	Clients  iter.Seq[string] `yaml:"-"`
	Reveal   bool             `yaml:"-"`
	Redactor *redact.Redactor `yaml:"-"`
}

// settings are Options that have been checked, with the defaults filled in.
type settings struct {
	Options
	threshold, minPassRate, maxMissing *big.Rat
	rules                              []*rule
}

func (o Options) settle() (*settings, error) {
	o.Score = cmp.Or(o.Score, "worst")
	switch {
	case o.Score != "worst" && o.Score != "mean":
		return nil, fmt.Errorf("--score: %q is not a way to score: use worst or mean", o.Score)
	case o.MinClients < 0:
		return nil, fmt.Errorf("--min-clients: %d is not a number of clients: use 1 or more", o.MinClients)
	case !o.Until.IsZero() && !o.Since.Before(o.Until):
		return nil, errors.New("--since must be earlier than --until")
	case o.Wait < 0:
		return nil, errors.New("--wait cannot be negative: give a time such as 20m")
	case o.Reveal && o.Clients == nil:
		return nil, errors.New("--reveal needs the real ids: give their list with --clients FILE")
	case o.Clients != nil && o.Redactor == nil:
		return nil, errors.New("a list of clients needs a Redactor")
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.MinClients = max(o.MinClients, 1)

	s := &settings{Options: o}
	var err error
	if s.threshold, err = share.Parse(cmp.Or(o.Threshold, "5%")); err != nil {
		return nil, fmt.Errorf("--threshold: %w", err)
	}
	if s.minPassRate, err = share.Parse(cmp.Or(o.MinPassRate, "99%")); err != nil {
		return nil, fmt.Errorf("--min-pass-rate: %w", err)
	}
	if s.maxMissing, err = share.Parse(cmp.Or(o.MaxMissing, "1%")); err != nil {
		return nil, fmt.Errorf("--max-missing: %w", err)
	}
	for i, r := range o.Rules {
		compiled, err := r.compile()
		if err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
		compiled.ID = i
		s.rules = append(s.rules, compiled)
	}
	return s, nil
}

func (s *settings) tooLate(t time.Time) bool { return !s.Until.IsZero() && !t.Before(s.Until) }
