package score

// A ServedRoute holds the pairs of one route that production served. The verdict on a route rests on
// these alone, so that a scanner's guesses neither crowd a real route out of its Table nor count for it.
type ServedRoute struct {
	Passing, Failing int
	BothServed       int            // compared pairs that the test path served, or was excused for
	Uncompared       map[string]int // pairs, by reason
	Prod, Test       Histogram
}

func (r *ServedRoute) add(p *Pair) {
	addTimes(&r.Prod, &r.Test, p)
	if p.Uncompared != "" {
		addCount(&r.Uncompared, p.Uncompared, 1)
	} else {
		r.addCompared(1, p.TestServed, p.Over)
	}
}

// addCompared counts n compared pairs, or takes them away if n is negative.
func (r *ServedRoute) addCompared(n int, testServed, over bool) {
	if over {
		r.Failing += n
	} else {
		r.Passing += n
	}
	if testServed || !over {
		r.BothServed += n
	}
}

func (r *ServedRoute) merge(other *ServedRoute) {
	r.Passing += other.Passing
	r.Failing += other.Failing
	r.BothServed += other.BothServed
	addCounts(&r.Uncompared, other.Uncompared)
	addCounts((*map[int32]int)(&r.Prod), other.Prod)
	addCounts((*map[int32]int)(&r.Test), other.Test)
}

// Pairs counts the route's pairs that production served.
func (r *ServedRoute) Pairs() int {
	n := r.Passing + r.Failing
	for _, pairs := range r.Uncompared {
		n += pairs
	}
	return n
}
