package parity

// An Accepted is a known cause, which a rule has taken out of the verdict.
type Accepted struct {
}

func acceptedCauses(r run, rules []*rule) []Accepted {
	return []Accepted{}
}
