package delta

// maxSpots bounds an alignment. Past it, only the places of findings are kept.
const maxSpots = 50_000

// An alignment is what a walk of two bodies matched with what, and where it found differences. Only
// a Walker with ListAll keeps one.
type alignment struct {
	prod, test Node // as they were compared, so after any moves
	root       spot
	moves      spot // by the test path's names and indexes, since moves are credited before any match
	leftovers  []leftover
	listed     []int // the findings that are in the bodies
	spots      int
}

// A spot is a place in two bodies at or below which there is something to remember.
type spot struct {
	below     map[spotKey]*spot
	partners  []int // of an array that was not matched by position
	marks     []Mark
	hasListed bool // a Finding is here or below
}

type spotKey struct {
	name       string
	prod, test int32
}

// A Mark says that a place is a part of a difference.
type Mark struct {
	Finding int // its index, or -1 if there were more than are kept
	Class   Class
	kind    Kind
}

// A leftover is a value of the test path for which moves left no place in production's shape.
type leftover struct {
	name, path string
	value      Node
	mark       Mark
}

func (a *alignment) isFull() bool { return a.spots >= maxSpots }

func (s *spot) at(key spotKey) *spot {
	if s == nil {
		return nil
	}
	return s.below[key]
}

func (s *spot) hasNoneBelow() bool { return s == nil || len(s.below) == 0 }

// nearListed returns the positions in an array that are at or near a Finding.
func (s *spot) nearListed() map[int]bool {
	near := map[int]bool{}
	if s == nil {
		return near
	}
	for key, below := range s.below {
		for i := -contextItems; i <= contextItems && below.hasListed; i++ {
			near[int(max(key.prod, key.test))+i] = true
		}
	}
	return near
}

// aligning reports whether the current walk adds to an alignment.
func (w *Walker) aligning() bool { return w.inBody && w.listing() }

// currentSpot returns the spot of the current node, and adds it if need be.
func (w *Walker) currentSpot(listed bool) *spot {
	a := w.out.alignment
	s := &a.root
	if w.inLeftovers {
		s = &a.moves
	}
	for _, to := range w.path {
		key := spotKey{prod: to.prodAt, test: to.testAt}
		if w.inLeftovers {
			key = moveKey(to.name, to.index)
		}
		if s.below[key] == nil {
			if s.below == nil {
				s.below = map[spotKey]*spot{}
			}
			s.below[key] = new(spot)
			a.spots++
		}
		s.hasListed = s.hasListed || listed
		s = s.below[key]
	}
	s.hasListed = s.hasListed || listed
	return s
}

func moveKey(name string, index int) spotKey {
	if index >= 0 {
		name = ""
	}
	return spotKey{name: name, test: int32(index)}
}

// alignFinding marks the current node with the finding that is about to be added.
func (w *Walker) alignFinding(class Class, kind Kind, test *Node) {
	o, m := &w.out, Mark{-1, class, kind}
	a := o.alignment
	if o.kept[class] < MaxListAll {
		m.Finding = len(o.Findings)
		a.listed = append(a.listed, m.Finding)
	} else if a.isFull() {
		return
	}
	if !w.inLeftovers || kind == Moved {
		s := w.currentSpot(m.Finding >= 0)
		s.marks = append(s.marks, m)
		return
	}
	left := leftover{path: string(w.appendPath(nil, false)), value: *test, mark: m}
	for _, to := range w.path {
		if to.index < 0 {
			left.name = to.name
		}
	}
	a.leftovers = append(a.leftovers, left)
	a.spots++
}

// alignElements keeps the match of the current array. That of an array with a finding in it must be
// known, so it is dropped only once no more can be listed.
func (w *Walker) alignElements(partners []int, findingsBefore int) {
	if o := &w.out; !o.alignment.isFull() || len(o.Findings) > findingsBefore {
		w.currentSpot(false).partners = partners
	}
}
