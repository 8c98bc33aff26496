// Package delta measures how far two bodies are apart, leaf by leaf, under a
// set of rules, and lists where they differ. It knows nothing of pairs or clients.
package delta

import (
	"cmp"
	"math/big"

	"github.com/darkfork/darkfork/internal/payload"
)

// A Walker compares bodies, one pair of them at a time. It reuses its buffers from one
// comparison to the next, and is not safe for concurrent use.
type Walker struct {
	ListAll bool // make each difference its own Finding, and do not group them by folded path
	Suggest bool // fill in what only suggested rules need of a Finding
	// Words and Differ are those of the record that is being compared.
	Words, Differ string
	// MadeUp, unless nil, makes two scalars equal if each side makes up its own.
	MadeUp func(Change) bool

	threshold limit
	mean      bool
	keys      map[string]keyInfo

	parts     []Part
	format    Format
	label     string
	numbered  bool
	levels    []*level
	path      []step // from the root to the current node
	totals    totals
	fractions []fraction // the deltas strictly between 0 and 1, for an exact mean
	out       Outcome
	spare     findings
	scratch   []byte
	census    census // set while the elements of an array get their signatures

	twins     map[string]string // see hiddenNumber
	twinsOf   string            // the Differ that twins is from
	orderKeys []string          // the Keys of the Order finding that is being added

	pass        pass
	marks       map[int]mark      // by the Offset of production's nodes
	shuffleKeys map[int]string    // the key field of each array that is marked shuffled, if it has one
	controls    map[int]Node      // the control leg's value for each leaf that varies
	words       map[string]string // Words, once it has been parsed
	inShuffled  bool              // the walk is comparing a shuffled array by position
	hidingRule  *Rule             // if set, the walk only lists what this rule hid
	inBody      bool              // the walk is of bodies whose alignment is kept
	inLeftovers bool              // the walk follows a rearrangement, and not the bodies
	inDryRun    bool              // only the totals are recorded
	budget      int               // the bytes that matching and expressions may still read
	reserve     int               // once less budget than this is left, the control pass uses quick matching
}

// A pass is one of the walks that a comparison makes.
type pass uint8

const (
	scorePass   pass = iota // production against the test path, for the delta
	controlPass             // production against the control leg, to fill marks
	explainPass             // production against the test path again, for better findings if elements moved
)

// A level is the working memory of the walk at one depth.
type level struct {
	scope             scope
	prod, test        []Node
	implicit          bool            // prod and test are the elements of an implicit array
	mapChecked, isMap bool            // isMap caches whether the object's keys are data
	prodNames         map[string]bool // of prod's members; nil until it is needed
}

type totals struct {
	leaves int // complete only for a mean
	ones   int // the leaves with a delta of 1
	sum    float64
	worst  float64
	over   bool // some leaf is over the threshold

	// changed counts the values that both sides have and that are over the threshold,
	// including noise. mismatched counts those of them with a delta of 1.
	changed, mismatched int
	moved               bool // some array's elements seem out of place
}

// A Part is one part of two answers to compare: their bodies, or their headers.
type Part struct {
	// Format is nil if the part has no structure. It then differs as a whole, in
	// the given Kind, unless that is empty.
	Format Format
	Kind   Kind

	Prod, Test Node // nested no deeper than payload.MaxDepth
	Control    Node // Absent if there is no usable control leg
	Rules      []*Rule
	HiddenBy   *Rule // if set, it excuses the difference of a part with no structure

	// Label, unless empty, replaces JSONPath in findings. A path is then the label followed
	// by the member's name, as in header:etag.
	Label string
	// Numbered says that a field may have a number for a name. Such a key is otherwise data.
	Numbered bool
	// IsBody marks the one part that a Layout can show, if the Walker has ListAll.
	IsBody bool

	moved *rearrangement // set if moves have changed Test
}

// NewWalker returns a Walker that judges a pair by its worst leaf, or by the mean
// of its leaves.
func NewWalker(threshold *big.Rat, mean bool) *Walker {
	value, _ := threshold.Float64()
	return &Walker{threshold: limit{threshold, value}, mean: mean, keys: map[string]keyInfo{}, marks: map[int]mark{}, shuffleKeys: map[int]string{}, controls: map[int]Node{}}
}

// Compare scores the parts together. The Outcome is valid until the Walker is used again.
func (w *Walker) Compare(parts ...Part) *Outcome {
	o := &w.out
	o.worst = zeroDelta
	o.Worst = Finding{Class: Within, Path: o.Worst.Path[:0]}
	o.Notes = o.Notes[:0]
	o.reset()
	w.totals, w.words = totals{}, nil
	w.fractions = w.fractions[:0]
	mean := w.mean
	w.parts = append(w.parts[:0], parts...)
	parts = w.parts
	for i := range parts {
		parts[i].reshape()
		w.walk(scorePass, &parts[i])
		mean = mean && (parts[i].Kind == "" || parts[i].HiddenBy != nil || w.level().scope.ignore != nil)
	}
	o.Delta, o.Over = o.worst.value, w.totals.over
	if mean {
		o.Delta, o.Over = w.threshold.mean(&w.totals, w.fractions)
	}
	if w.totals.moved {
		w.explain(parts)
	}
	return o
}

// explain replaces the findings with those of a pass that realigns moved elements. It keeps
// the first findings if that pass runs out of budget, or loses all that were over the
// threshold.
func (w *Walker) explain(parts []Part) {
	o := &w.out
	withinBudget := true
	o.findings, w.spare = w.spare, o.findings
	o.reset()
	for i := range parts {
		w.walk(explainPass, &parts[i])
		withinBudget = withinBudget && w.budget >= 0
	}
	if !withinBudget || o.kept[Over] == 0 && w.spare.kept[Over] > 0 {
		o.findings, w.spare = w.spare, o.findings
	}
}

func (w *Walker) walk(which pass, p *Part) {
	if len(w.marks)+len(w.controls) > 0 {
		// clear would take time in proportion to a map's largest size.
		w.marks, w.shuffleKeys, w.controls = map[int]mark{}, map[int]string{}, map[int]Node{}
	}
	w.inBody = p.IsBody && w.ListAll
	if w.inBody {
		w.out.alignment = new(alignment)
		if p.Format != nil {
			w.out.alignment.prod, w.out.alignment.test = p.Prod, p.Test
		}
	}
	if p.Format != nil && p.Control.Type != Absent && p.Control.Raw != p.Prod.Raw && p.Test.Raw != p.Prod.Raw {
		before := w.totals
		w.begin(controlPass, p, &p.Control)
		w.compare(&p.Prod, &p.Control)
		w.totals = before
	}
	w.begin(which, p, &p.Test)
	if p.Format != nil {
		w.compare(&p.Prod, &p.Test)
		if p.moved != nil {
			w.inLeftovers = true
			w.compareLeftovers(p.moved, p.moved.root(), false)
			w.inLeftovers = false
		}
		return
	}
	w.hidingRule = cmp.Or(p.HiddenBy, w.level().scope.ignore)
	if p.Kind != "" {
		w.record(fullDelta, 1, p.Kind, &p.Prod, &p.Test)
	}
	w.hidingRule = nil
}

func (w *Walker) begin(which pass, p *Part, other *Node) {
	w.pass, w.format, w.label, w.numbered = which, p.Format, p.Label, p.Numbered
	w.reserve = budgetPerByte * (len(p.Prod.Raw) + len(other.Raw))
	w.budget = baseBudget + w.reserve
	root := &w.level().scope
	*root = scope{cursors: root.cursors[:0]}
	for _, r := range p.Rules {
		if r.Path.At(payload.Root) {
			root.apply(r)
		}
		root.cursors = append(root.cursors, cursor{rule: r, at: payload.Root})
	}
}
