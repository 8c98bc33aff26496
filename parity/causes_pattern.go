package parity

import (
	"slices"

	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/pattern"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// differences returns each client's worst difference at the cause, or nil where none is kept.
func (c *cause) differences(r run) []*score.Example {
	all := make([]*score.Example, len(c.clients))
	for i, a := range c.clients {
		all[i] = a.Example
	}
	if field := r.Fields[delta.Over].Rows[score.FieldKey{Place: c.Place}]; field != nil {
		if i := slices.IndexFunc(c.clients, func(a affectedClient) bool { return a.Example == nil && a.client == field.Client }); i >= 0 {
			all[i] = field.Example
		}
	}
	return all
}

func patternOf(c *cause, differences []*score.Example) *Pattern {
	if c.Kind != string(delta.Value) && c.Kind != string(delta.Retyped) && c.Kind != string(delta.Missing) {
		return nil
	}
	p, found := pattern.Find(differences)
	if !found {
		return nil
	}
	return &Pattern{p.Kind, p.Text, p.Count}
}

func sizeOf(cc *score.ClientCause) float64 {
	if cc.Delta < 1 {
		return cc.Delta
	}
	if cc.Example == nil {
		return 0
	}
	return cc.Example.Size
}

// sizes returns nil if none of the differences has a size.
func (c *cause) sizes(differences []*score.Example) *Spread {
	sizes := make([]float64, 0, len(differences))
	for i, a := range slices.Backward(c.clients) {
		if a.Example == nil && differences[i] != nil {
			a.size = max(a.size, differences[i].Size)
		}
		if a.size > 0 {
			sizes = append(sizes, a.size)
		}
	}
	if len(sizes) == 0 {
		return nil
	}
	slices.Sort(sizes)
	return &Spread{sizes[0], sizes[len(sizes)/2], sizes[len(sizes)-1]}
}
