package delta

import (
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
)

const (
	// MaxCauses bounds the causes that are kept of one pair.
	MaxCauses = 64

	maxPath       = 256 // bytes of a path that are written out
	maxCachedKeys = 4096
)

// A Kind says in what way two answers differ.
type Kind string

// The kinds of difference.
const (
	Value    Kind = "value"
	Missing  Kind = "missing"
	Added    Kind = "added"
	Retyped  Kind = "type"
	Status   Kind = "status"
	NoAnswer Kind = "no answer"
)

// A Cause is a difference over the threshold, with its indexes folded to [*].
type Cause struct {
	Path string
	Kind Kind
}

// An Outcome is what a comparison found.
type Outcome struct {
	Delta float64
	Over  bool // Delta is over the threshold, decided exactly

	// The worst difference, if Delta is not 0. Among equals it is the first.
	Kind       Kind
	Prod, Test Node

	Causes     []Cause
	MoreCauses bool // there were more than MaxCauses
	Notes      []Note

	worst     fraction
	worstOver bool
	place     []step
	scratch   []byte
	walker    *Walker
}

// Path returns where the worst difference is. An element that was matched out
// of order has production's index.
func (o *Outcome) Path() string { return string(o.walker.appendPath(nil, o.place, false)) }

// record counts leaves that have the delta d where the walk stands.
func (w *Walker) record(d fraction, leaves int, kind Kind, prod, test *Node) {
	w.totals.leaves += leaves
	if d.value == 0 {
		return
	}
	over := w.threshold.exceededBy(d)
	w.totals.over = w.totals.over || over
	w.totals.sum += d.value * float64(leaves)
	if d == differ {
		w.totals.ones += leaves
	}
	if w.trying {
		return
	}
	if w.mean && d != differ {
		w.parts = append(w.parts, d)
	}

	o := &w.out
	if d.value > o.worst.value || over && !o.worstOver {
		o.worst, o.worstOver, o.Kind, o.Prod, o.Test = d, over, kind, *prod, *test
		o.place = append(o.place[:0], w.path[:min(len(w.path), maxPath)]...)
	}
	if !over || o.MoreCauses {
		return
	}
	o.scratch = w.appendPath(o.scratch[:0], w.path, true)
	if slices.ContainsFunc(o.Causes, func(c Cause) bool { return c.Kind == kind && c.Path == string(o.scratch) }) {
		return
	}
	if o.MoreCauses = len(o.Causes) == MaxCauses; !o.MoreCauses {
		o.Causes = append(o.Causes, Cause{string(o.scratch), kind})
	}
}

func (w *Walker) note(r *Rule, trouble Trouble) {
	if n := (Note{r.ID, trouble}); !w.trying && !slices.Contains(w.out.Notes, n) {
		w.out.Notes = append(w.out.Notes, n)
	}
}

func (w *Walker) appendPath(path []byte, steps []step, fold bool) []byte {
	path = append(path, '$')
	for _, s := range steps {
		switch {
		case len(path) > maxPath:
			return append(path, "…"...)
		case s.index < 0:
			path = append(path, w.facts(payload.Clip(s.name, maxPath)).step...)
		case fold:
			path = append(path, "[*]"...)
		default:
			path = append(strconv.AppendInt(append(path, '['), int64(s.index), 10), ']')
		}
	}
	return path
}

// keyFacts are what is slow to work out about a key.
type keyFacts struct {
	step           string
	namesSomething bool
}

func (w *Walker) facts(key string) keyFacts {
	f, ok := w.keys[key]
	if !ok {
		if len(w.keys) == maxCachedKeys {
			clear(w.keys)
		}
		f = keyFacts{string(payload.AppendKey(nil, key)), payload.NamesSomething(key)}
		w.keys[strings.Clone(key)] = f
	}
	return f
}
