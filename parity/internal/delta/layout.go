package delta

import (
	"cmp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
)

// BytesPerRow is the length for which a long row counts as one more against a Layout's limit.
const BytesPerRow = 100

const (
	contextItems = 3      // the neighbours on each side of a finding that are shown past the limit
	maxExtraRows = 10_000 // past the limit, for findings and their neighbours
	maxIndent    = 40     // levels
)

// A Body is one of two bodies to lay out.
type Body struct {
	Format *body.Format
	Root   Node
}

// A Row is one row of two bodies side by side. A side that lacks it is empty.
type Row struct {
	Prod, Test string
	Marks      []Mark
	// Unjudged says that the sides differ, and that the comparison cannot say whether that counts.
	Unjudged bool
	Cut      bool // it stands for values that are left out, or has only a part of a long one
	Note     string
}

// A Layout puts two bodies side by side.
type Layout struct {
	// Limit is the number of rows after which only findings and their neighbours are shown.
	Limit int
	// Reveal, unless nil, replaces the tokens in a text, or in a JSON value.
	Reveal func(text string, isJSON bool) string
}

// Rows lays out two bodies as o matched them. If o is nil or did not compare them, members are matched
// by name and elements by position. Each of o's findings in the bodies marks a row.
func (l Layout) Rows(prod, test Body, o *Outcome) []Row {
	w := rowWriter{Layout: l, left: l.Limit, placed: map[int]bool{}}
	a := new(alignment)
	if o != nil && o.alignment != nil {
		a, w.judged = o.alignment, !o.alignment.isFull()
	}
	if a.prod.Type != Absent {
		prod.Root, test.Root = a.prod, a.test
	}
	if prod.Format != test.Format {
		w.apart(prod.Format, test.Format, entry{prod: &prod.Root, test: &test.Root, covering: a.root.marks}, 0)
	} else if prod.Format != nil {
		w.use(prod.Format)
		w.write(entry{prod: &prod.Root, test: &test.Root, spot: &a.root, move: &a.moves}, 0)
	}
	var rest []entry
	for i := range a.leftovers {
		left := &a.leftovers[i]
		s := &spot{marks: []Mark{left.mark}, hasListed: left.mark.Finding >= 0}
		rest = w.appendMember(rest, entry{name: left.name, prod: absent, test: &left.value, spot: s, note: "at " + w.reveal(left.path, false)})
	}
	w.writeAll(rest, nil, 0)
	if w.exhausted() {
		w.add(Row{Prod: "… the rest is not shown", Test: "… the rest is not shown", Cut: true, Unjudged: true})
	}
	for _, i := range a.listed {
		if f := &o.Findings[i]; !w.placed[i] {
			r := Row{Marks: []Mark{{i, f.Class, f.Kind}}, Note: "at " + w.reveal(string(f.Path), false)}
			if f.Kind != Moved && f.Kind != Order { // their values have rows already
				r.Prod, r.Test, r.Cut = clip(w.reveal(f.Prod.Raw, true), w.reveal(f.Test.Raw, true), shortValue)
			}
			w.add(r)
		}
	}
	return w.rows
}

type rowWriter struct {
	Layout
	format Format
	syntax syntax
	judged bool // a row with no mark has no difference, however it is spelled
	left   int  // of Limit
	placed map[int]bool
	rows   []Row
}

// An entry is a value of each body, or of one, that the comparison took for the same place.
type entry struct {
	name           string
	isMember       bool
	prod, test     *Node
	prodAt, testAt int // among its siblings, or unmatched
	spot, move     *spot
	covering       []Mark // from above, for all of its rows
	heading        []Mark // from above, for its first row
	note           string
	gap            *gap // if set, the entry only stands for others
}

// A gap counts siblings that are left out.
type gap struct {
	prods, tests int
	differs      bool
}

func (g *gap) add(e *entry, judged bool) {
	if e.gap != nil {
		*g = gap{g.prods + e.gap.prods, g.tests + e.gap.tests, g.differs || e.gap.differs}
		return
	}
	g.prods, g.tests = g.prods+min(int(e.prod.Type), 1), g.tests+min(int(e.test.Type), 1)
	g.differs = g.differs || e.spot != nil || len(e.covering)+len(e.heading) > 0 || !judged && e.prod.Raw != e.test.Raw
}

func (e *entry) hasListed() bool {
	isListed := func(m Mark) bool { return m.Finding >= 0 && m.kind != Order }
	return e.spot != nil && e.spot.hasListed || e.move != nil && e.move.hasListed || slices.ContainsFunc(e.heading, isListed)
}

// marks returns the marks of all of e's rows, and those of its first alone.
func (e *entry) marks() (covering, heading []Mark) {
	covering, heading = slices.Clip(e.covering), slices.Clip(e.heading)
	for _, s := range [...]*spot{e.spot, e.move} {
		if s == nil {
			continue
		}
		for _, m := range s.marks {
			if m.kind == Order || m.kind == Moved {
				heading = append(heading, m)
			} else {
				covering = append(covering, m)
			}
		}
	}
	return covering, heading
}

func (w *rowWriter) use(f *body.Format) { w.format, w.syntax = FormatOf(f.Shape), syntaxOf(f) }

func (w *rowWriter) exhausted() bool { return w.left < -maxExtraRows }

func (w *rowWriter) reveal(text string, isJSON bool) string {
	if w.Reveal == nil {
		return text
	}
	return w.Reveal(text, isJSON)
}

func (w *rowWriter) add(r Row) {
	for _, m := range r.Marks {
		w.placed[m.Finding] = true
	}
	r.Unjudged = len(r.Marks) == 0 && (r.Unjudged || !w.judged && r.Prod != r.Test)
	w.left -= 1 + max(len(r.Prod), len(r.Test))/BytesPerRow
	w.rows = append(w.rows, r)
}

var spaces = strings.Repeat("  ", maxIndent)

func indent(depth int) string { return spaces[:2*min(depth, maxIndent)] }

// addText adds a row with the same text on each side that has e.
func (w *rowWriter) addText(e *entry, text string, r Row) {
	if e.prod.Type != Absent {
		r.Prod = text
	}
	if e.test.Type != Absent {
		r.Test = text
	}
	w.add(r)
}

// write adds the rows of an entry.
func (w *rowWriter) write(e entry, depth int) {
	if isBareElement(e.prod, e.test) {
		e.prod = asObject(e.prod)
	} else if isBareElement(e.test, e.prod) {
		e.test = asObject(e.test)
	}
	either := e.prod
	if either.Type == Absent {
		either = e.test
	}
	covering, heading := e.marks()
	first := Row{Marks: append(heading, covering...), Note: e.note}
	switch {
	case either.Type == Absent:
		return
	case !e.prod.container() && !e.test.container():
		w.writeScalars(&e, first, depth)
		return
	case min(e.prod.Type, e.test.Type) != Absent && e.prod.Type != e.test.Type:
		e.covering, e.heading, e.spot, e.move = covering, heading, nil, nil
		w.apart(nil, nil, e, depth)
		return
	}
	if i := slices.IndexFunc(heading, func(m Mark) bool { return m.kind == Order }); i >= 0 && first.Note == "" {
		first.Note = orderNote
	}
	children := w.children(&e, either.Type, covering)
	open, end := w.syntax.brackets(w.nameOf(&e), e.isMember, either.Type)
	switch {
	case open == "":
		if len(heading) > 0 {
			w.add(Row{Marks: heading, Note: cmp.Or(first.Note, "moved by a rule")})
		}
		w.writeAll(children, covering, depth)
	case len(children) == 0:
		w.addText(&e, indent(depth)+open+end, first)
	default:
		w.addText(&e, indent(depth)+open, first)
		w.writeAll(children, covering, depth+1)
		if !w.exhausted() {
			w.addText(&e, indent(depth)+end, Row{Marks: covering})
		}
	}
}

const orderNote = "in another order on the test path"

func (w *rowWriter) nameOf(e *entry) string {
	return payload.Truncate(w.reveal(e.name, false), shortValue)
}

func (w *rowWriter) writeScalars(e *entry, r Row, depth int) {
	size := longValue
	if w.left <= 0 {
		size = shortValue
	}
	value := func(n *Node) string {
		if w.syntax == jsonSyntax {
			return w.reveal(n.Raw, true)
		}
		return w.reveal(n.Text, false)
	}
	prod, test, cut := clip(value(e.prod), value(e.test), size)
	before, after := w.syntax.around(w.nameOf(e), e.isMember)
	if e.prod.Type != Absent {
		r.Prod = cmp.Or(indent(depth)+before+prod+after, " ")
	}
	switch {
	case e.test.Type == Absent:
	case r.Prod != "" && prod == test:
		r.Test = r.Prod
	default:
		r.Test = cmp.Or(indent(depth)+before+test+after, " ")
	}
	if cut {
		r.Cut = true
		r.Note = strings.TrimPrefix(r.Note+"; a part of "+phrase.Count(max(len(e.prod.Text), len(e.test.Text)), "byte"), "; ")
	}
	w.add(r)
}

// writeAll writes siblings. Past the limit, one row stands for each stretch that is far from any finding.
func (w *rowWriter) writeAll(entries []entry, covering []Mark, depth int) {
	isNear := func(i int) bool {
		return slices.ContainsFunc(entries[max(i-contextItems, 0):min(i+contextItems+1, len(entries))], func(e entry) bool { return e.hasListed() })
	}
	isShown := func(i int) bool { return entries[i].gap == nil && (w.left > 0 || isNear(i)) }
	for i := 0; i < len(entries) && !w.exhausted(); {
		if isShown(i) {
			w.write(entries[i], depth)
			i++
			continue
		}
		var g gap
		for ; i < len(entries) && !isShown(i); i++ {
			g.add(&entries[i], w.judged)
		}
		w.add(Row{Prod: leftOut(g.prods, depth), Test: leftOut(g.tests, depth), Marks: covering, Unjudged: g.differs, Cut: true})
	}
}

func leftOut(n, depth int) string {
	if n == 0 {
		return ""
	}
	return indent(depth) + "… " + phrase.Number(n) + " more not shown"
}

// apart writes two values that have nothing to match, each from the same row on. A nil format is the
// current one.
func (w *rowWriter) apart(prodFormat, testFormat *body.Format, e entry, depth int) {
	alone := func(f *body.Format, prod, test *Node) []Row {
		side, one := *w, e
		side.rows, side.left = nil, min(w.left, max(w.left/2, 0))
		if f != nil {
			side.use(f)
		}
		one.prod, one.test = prod, test
		side.write(one, depth)
		return side.rows
	}
	prods, tests := alone(prodFormat, e.prod, absent), alone(testFormat, absent, e.test)
	for i := range max(len(prods), len(tests)) {
		var r Row
		if i < len(tests) {
			r = tests[i]
		}
		if i < len(prods) {
			p := prods[i]
			r = Row{Prod: p.Prod, Test: r.Test, Marks: p.Marks, Unjudged: p.Unjudged, Cut: p.Cut || r.Cut, Note: cmp.Or(p.Note, r.Note)}
		}
		w.add(r)
	}
}
