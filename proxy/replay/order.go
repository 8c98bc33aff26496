package replay

import "sync"

// clientOrder runs each client's recorded requests in their original order, since a read
// that overtook a write would get a different answer.
type clientOrder struct {
	mu   sync.Mutex
	last map[string]chan struct{} // by client; closed when its newest job is done
}

// enqueue must be called in job order. wait blocks until the client's previous job has
// called done.
func (o *clientOrder) enqueue(client string) (wait, done func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.last == nil {
		o.last = map[string]chan struct{}{}
	}
	previous := o.last[client]
	current := make(chan struct{})
	o.last[client] = current
	wait = func() {
		if previous != nil {
			<-previous
		}
	}
	return wait, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		close(current)
		if o.last[client] == current {
			delete(o.last, client)
		}
	}
}
