package redact

import "github.com/darkfork/darkfork/internal/alloc"

// A memory counts the buffers of a redactState, and tells the Exchange's Meter.
type memory struct {
	meter   alloc.Meter // nil if the Exchange has none
	buffers int         // in bytes
}

func (m *memory) begin(meter alloc.Meter) {
	m.meter = meter
	m.addResult(m.buffers) // those that an earlier Exchange left
}

// Add implements alloc.Meter.
func (m *memory) Add(bytes int) {
	m.buffers += bytes
	m.addResult(bytes)
}

// addResult counts bytes that the redactState will not keep.
func (m *memory) addResult(bytes int) {
	if m.meter != nil {
		m.meter.Add(bytes)
	}
}

// growFor returns s with room for n more elements. s is being filled from a source of size bytes,
// of which done have been read. A long s grows to fit the whole source at the rate so far. Doubling
// would copy it more often, and leave up to half of it unused.
func growFor[T any](m *memory, s []T, n, done, size int) []T {
	const long, maxStep = 1024, 16
	need := len(s) + n
	if need < long {
		return alloc.Grow(m, s, n)
	}
	projected := int(float64(need) * float64(size) / float64(max(done, 1)) * 1.05)
	if projected > maxStep*need { // too early to tell
		return alloc.Resize(m, s, maxStep/4*need)
	}
	return alloc.Resize(m, s, max(projected, need, cap(s)+cap(s)/4))
}

// makeRoom returns dst, which holds d's output for source[:done], with room for n more bytes.
func (d *document) makeRoom(dst []byte, n, done int) []byte {
	if n <= cap(dst)-len(dst) {
		return dst
	}
	return growFor(d.memory, dst, n, done, len(d.source))
}

// isDense reports whether d's slots take so much memory that it is better to find them again for
// the second pass. A record then holds those of one such body at a time.
func (d *document) isDense() bool {
	const maxKeptValues = 400_000
	return len(d.slots)+len(d.groups)/3 > maxKeptValues
}

// freeLargeBuffers makes room for the next body, once a pass over d has ended.
func (d *document) freeLargeBuffers() {
	if d.memory.buffers <= maxPooledBytes {
		return
	}
	alloc.Free(d.memory, d.slots)
	alloc.Free(d.memory, d.groups)
	alloc.Free(d.memory, d.decoded)
	alloc.Free(d.memory, d.rewritten)
	d.slots, d.groups, d.decoded, d.rewritten = nil, nil, nil, nil
}
