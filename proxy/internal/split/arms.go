package split

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"

	"github.com/darkfork/darkfork/internal/share"
	"github.com/darkfork/darkfork/proxy/internal/upstream"
)

// Options are what the proxy's owner allows an orchestrator to do.
type Options struct {
	// Moves says which of the chosen clients' requests leave production: "reads" or "all".
	Moves string `yaml:"moves"`
	// MaxShare is the most that an orchestrator may ask for, in each arm. Empty means 5%.
	MaxShare string `yaml:"max_share"`
}

// Arms are the services that can answer the clients of a split. They never change.
type Arms struct {
	Prod, Baseline, Canary *upstream.Upstream

	options    Options
	maxShare   *big.Rat
	clientFrom string // with another, clients would change arms
}

// NewArms checks that a split among these services is safe.
func NewArms(o Options, clientFrom string, prod, baseline, canary *upstream.Upstream) (*Arms, error) {
	if o.Moves != "reads" && o.Moves != "all" {
		return nil, errors.New("moves says which requests may leave production: set it to reads or all")
	}
	o.MaxShare = cmp.Or(o.MaxShare, "5%")
	maxShare, err := share.Parse(o.MaxShare)
	if err != nil {
		return nil, fmt.Errorf("max_share: %w", err)
	}
	if maxShare.Sign() == 0 || maxShare.Cmp(big.NewRat(1, 2)) > 0 {
		return nil, errors.New("max_share is of each of two arms: give one above 0%, and up to 50%")
	}
	for _, arm := range []*upstream.Upstream{baseline, canary} {
		for _, header := range []string{"Authorization", "Cookie"} {
			value, set := arm.Header(header)
			if usual, setOnProd := prod.Header(header); value != usual || set != setOnProd {
				return nil, fmt.Errorf("%s would get another %s than production, so a client could see what is not its own: set that header alike on all legs, or on none", arm.Title, header)
			}
		}
	}
	return &Arms{Prod: prod, Baseline: baseline, Canary: canary, options: o, maxShare: maxShare, clientFrom: clientFrom}, nil
}

// SameAs reports whether an experiment that began with a can go on with other. Either may be nil.
func (a *Arms) SameAs(other *Arms) bool {
	if a == nil || other == nil {
		return a == other
	}
	return a.options == other.options && a.clientFrom == other.clientFrom && a.Baseline.SameAs(other.Baseline) && a.Canary.SameAs(other.Canary)
}
