package capture

import "sync"

// A flushGroup tracks the pairs that were submitted between two calls of Flush. It is a
// WaitGroup that also keeps the first error.
type flushGroup struct {
	pending sync.WaitGroup
	errOnce sync.Once
	err     error
}

func (g *flushGroup) add() { g.pending.Add(1) }

// done marks one member as stored, or as dropped if err is not nil. It does nothing on a
// nil group, which is what offered items have.
func (g *flushGroup) done(err error) {
	if g == nil {
		return
	}
	if err != nil {
		g.errOnce.Do(func() { g.err = err })
	}
	g.pending.Done()
}

// wait blocks until every member is done, and returns the first error.
func (g *flushGroup) wait() error {
	g.pending.Wait()
	return g.err
}
