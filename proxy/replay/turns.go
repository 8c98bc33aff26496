package replay

import "sync"

// turns keeps each client's recorded requests in their order, since a read that
// overtook a write would get another answer.
type turns struct {
	mu   sync.Mutex
	last map[string]chan struct{} // of the clients with a job under way
}

// take is called in the order of the jobs. await returns after the client's last
// job has called pass.
func (t *turns) take(client string) (await, pass func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.last == nil {
		t.last = map[string]chan struct{}{}
	}
	before, mine := t.last[client], make(chan struct{})
	t.last[client] = mine
	await = func() {
		if before != nil {
			<-before
		}
	}
	return await, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if close(mine); t.last[client] == mine {
			delete(t.last, client)
		}
	}
}
