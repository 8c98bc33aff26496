package delta

import "github.com/darkfork/darkfork/internal/body/leaf"

// A Change is a leaf at which two scalars differ.
type Change struct {
	Prod, Test *Node
	Key        string // the nearest one
	Path       string // folded
	Quantity   bool   // production's is an amount or a count
	Strict     bool   // a rule says how close the two must be
}

// isMadeUp asks the Walker's MadeUp about two scalars that differ.
func (w *Walker) isMadeUp(s *scope, prod, test *Node) bool {
	return w.MadeUp != nil && w.MadeUp(Change{
		Prod: prod, Test: test, Key: s.key, Path: string(w.appendPath(nil, true)),
		Quantity: w.classOf(prod) == leaf.Quantity, Strict: s.exact || s.within != nil || s.tolerance != nil,
	})
}
