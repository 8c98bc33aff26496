package delta

import (
	"bytes"
	"cmp"
	"slices"
)

const (
	// MaxFindings limits the findings of each class that are kept for one pair.
	MaxFindings = 64
	// MaxListAll replaces MaxFindings for a Walker with ListAll.
	MaxListAll = 200
)

// A Kind says in what way two answers differ.
type Kind string

// The kinds of difference.
const (
	Value    Kind = "value"
	Missing  Kind = "missing"
	Added    Kind = "added"
	Retyped  Kind = "type"
	Order    Kind = "order"
	Status   Kind = "status"
	NoAnswer Kind = "no answer"
	Moved    Kind = "moved" // only in the Hidden finding of a Move
)

// A Class says whether a difference counts, and if not, why.
type Class uint8

// The classes of a Finding.
const (
	Over   Class = iota // it is over the threshold
	Within              // it is within the threshold
	Noise               // the control leg differed there too
	Hidden              // a rule hid it; its delta is what it would be without any rule
	NumClasses
)

// A Finding is the worst of a pair's differences that share a class, a rule, a
// kind and a folded path. Among equals it is the first.
type Finding struct {
	Class      Class
	Rule       int // the ID of the rule that hid it
	Kind       Kind
	Delta      float64
	Prod, Test Node
	// Field says that what is missing or added is a field, and not an element. For what is added,
	// only a Walker with Suggest sets it.
	Field bool
	// Exact is set for two numbers that differ, and get no relative delta by default.
	Exact Exactness
	// Size is what Delta would be with no cap, if it is 1 between two numbers that are no ids or codes. Otherwise it is 0.
	Size float64
	// Emptied says that the test path has no element at all where one is missing.
	Emptied bool
	// Count is how many differences it is the worst of. It is too low once its class has More.
	Count int

	// Path has production's index for an element that was matched out of order.
	// Folded has [*] for indexes and map keys.
	Path, Folded []byte
	// TestPath is empty unless an element on Path has another index on the test path. It is then Path
	// with the test path's indexes.
	TestPath string
	// Control is what the control leg has for Noise. It is Absent if that leg only had another order.
	Control Node

	Look Look // set by a Walker with Suggest
}

// An Outcome is what a comparison found.
type Outcome struct {
	Delta float64
	Over  bool // Delta is over the threshold, decided exactly

	Worst Finding // the worst leaf that counts, if Delta is not 0; it has no Folded
	findings
	Notes []Note

	worst fraction
}

// Excuse hides findings that were over the threshold, for each that by returns a rule's ID. The
// worst of the others then gives the delta. A mean cannot be taken again, so it can only fall to that.
func (o *Outcome) Excuse(by func(*Finding) (rule int, excused bool)) {
	worst, changed := &Finding{Class: Within}, false
	for i := range o.Findings {
		f := &o.Findings[i]
		if f.Class == Over {
			if rule, excused := by(f); excused {
				f.Class, f.Rule, changed = Hidden, rule, true
			}
		}
		if f.Class <= Within && cmp.Or(cmp.Compare(worst.Class, f.Class), cmp.Compare(f.Delta, worst.Delta), CompareSizes(f.Size, worst.Size)) > 0 {
			worst = f
		}
	}
	if !changed || o.More[Over] {
		return
	}
	o.Delta, o.Over = min(o.Delta, worst.Delta), worst.Class == Over
	o.Worst = Finding{Class: worst.Class, Kind: worst.Kind, Delta: worst.Delta, Prod: worst.Prod, Test: worst.Test, Size: worst.Size, Path: append(o.Worst.Path[:0], worst.Path...)}
	o.Worst.TestPath = worst.TestPath
}

// Lean returns -1 if the test path's quantity is the smaller in size, and 1 if it is the larger.
func (f *Finding) Lean() int { return cmp.Compare(sizeOf(f.Test.Text), sizeOf(f.Prod.Text)) }

// findings is a list of findings whose buffers are reused from one comparison to the next.
type findings struct {
	Findings []Finding
	More     [NumClasses]bool // there were more of a class than are kept
	Unlisted int              // the differences that were passed over for that
	kept     [NumClasses]int

	alignment *alignment // nil unless one was kept
}

func (f *findings) reset() { *f = findings{Findings: f.Findings[:0]} }

// record accounts for a number of leaves at the current node, each with the delta d.
func (w *Walker) record(d fraction, leaves int, kind Kind, prod, test *Node) {
	t := &w.totals
	if d.value == 0 {
		t.leaves += leaves
		return
	}
	over := w.threshold.exceededBy(d)
	if over && (kind == Value || kind == Retyped) {
		t.changed++
		if d == fullDelta {
			t.mismatched++
		}
	}
	switch {
	case w.hidingRule != nil:
		w.addFinding(Hidden, kind, d.value, prod, test)
		return
	case w.pass == controlPass:
		if over && !w.inDryRun && mayBeNoise(kind, prod, test) {
			w.markLeaf(prod, test)
		}
	case w.isNoise(kind, prod, test):
		w.addFinding(Noise, kind, d.value, prod, test)
		return
	}
	w.addDifference(d, over, leaves, kind, prod, test)
}

// addDifference adds a difference that is neither hidden nor noise to the totals and the
// findings.
func (w *Walker) addDifference(d fraction, over bool, leaves int, kind Kind, prod, test *Node) {
	t := &w.totals
	t.leaves += leaves
	t.over = t.over || over
	t.worst = max(t.worst, d.value)
	t.sum += d.value * float64(leaves)
	if d == fullDelta {
		t.ones += leaves
	}
	class := Within
	if over {
		class = Over
	}
	w.addFinding(class, kind, d.value, prod, test)
	if w.inDryRun || w.pass != scorePass {
		return
	}
	if w.mean && d != fullDelta {
		w.fractions = append(w.fractions, d)
	}
	size := w.uncapped(kind, d.value, prod, test)
	if o := &w.out; d.value > o.worst.value || over && o.Worst.Class != Over || CompareSizes(size, o.Worst.Size) > 0 {
		o.worst = d
		o.Worst = Finding{Class: class, Kind: kind, Delta: d.value, Size: size, Prod: *prod, Test: *test, Path: w.appendPath(o.Worst.Path[:0], false)}
		o.Worst.TestPath = w.testPath(o.Worst.Path)
	}
}

// listing reports whether the current walk records findings.
func (w *Walker) listing() bool { return !w.inDryRun && w.pass != controlPass }

// addFinding records a difference at the current node.
func (w *Walker) addFinding(class Class, kind Kind, delta float64, prod, test *Node) {
	o := &w.out
	rule := 0
	maxKept := MaxFindings
	if w.aligning() {
		w.alignFinding(class, kind, test)
	}
	if !w.listing() {
		return
	}
	if o.More[class] {
		o.Unlisted++
		return
	}
	if class == Hidden {
		rule = w.hidingRule.ID
	}
	w.scratch = w.appendPath(w.scratch[:0], true)
	var f *Finding
	if w.ListAll {
		maxKept = MaxListAll
	}
	for i := 0; !w.ListAll && f == nil && i < len(o.Findings); i++ {
		if g := &o.Findings[i]; g.Class == class && g.Kind == kind && g.Rule == rule && bytes.Equal(g.Folded, w.scratch) {
			f = g
		}
	}
	look, count := w.addLook(f, class, kind, prod, test), 1
	if f != nil {
		count += f.Count
	}
	size := w.uncapped(kind, delta, prod, test)
	switch {
	case f != nil && delta <= f.Delta && CompareSizes(size, f.Size) <= 0:
		f.Look, f.Count = look, count
		return
	case f == nil && o.kept[class] == maxKept:
		o.More[class] = true
		o.Unlisted++
		return
	case f == nil:
		o.kept[class]++
		o.Findings = slices.Grow(o.Findings, 1)[:len(o.Findings)+1]
		f = &o.Findings[len(o.Findings)-1]
	}
	*f = Finding{
		Class: class, Rule: rule, Kind: kind, Delta: delta, Size: size, Prod: *prod, Test: *test, Look: look, Count: count,
		Field: kind == Missing && w.atField() || kind == Added && w.Suggest && w.atNewField(),
		Path:  w.appendPath(f.Path[:0], false), Folded: append(f.Folded[:0], w.scratch...),
	}
	f.Emptied = kind == Missing && len(w.path) > 0 && bytes.HasSuffix(f.Folded, []byte("[*]")) && len(w.levels[len(w.path)-1].test) == 0
	f.TestPath = w.testPath(f.Path)
	if class == Noise && kind != Order && (!w.inShuffled || w.marks[prod.Offset]&displaced == 0) {
		f.Control = w.controls[prod.Offset]
	}
	if class == Over && kind == Value && delta == 1 {
		f.Exact = w.exactness(prod, test)
	}
}

// listHidden compares two nodes again without any rules, and records their differences as
// hidden by r.
func (w *Walker) listHidden(r *Rule, prod, test *Node) {
	if r == nil || !w.listing() || prod.Raw == test.Raw {
		return
	}
	l := w.level()
	saved, before := l.scope, w.totals
	l.scope = scope{key: saved.key, mapHere: saved.mapHere}
	w.hidingRule = r
	w.compare(prod, test)
	w.hidingRule = nil
	l.scope, w.totals = saved, before
}
