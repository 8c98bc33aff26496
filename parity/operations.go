package parity

// An Operation is what the run shows of one operation of an API.
type Operation struct {
	Route    string `json:"route"`
	State    string `json:"state"` // compared, uncompared, not forked or never called
	Requests int    `json:"requests"`
}

// operationsOf returns nil if no operations are declared.
func operationsOf(r run, untested []Untested, declared []string) []Operation {
	return nil
}
