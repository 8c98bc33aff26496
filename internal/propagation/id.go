package propagation

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"
)

var last struct {
	sync.Mutex
	id ulid.ULID
}

// BeginCall returns the id and the start time of a new call. Within a process, ids sort in the
// order they were made. ulid.Make alone does not guarantee that when goroutines race across a
// millisecond boundary or the clock is set back.
func BeginCall() (string, time.Time) {
	last.Lock()
	defer last.Unlock()
	id := ulid.Make()
	if id.Compare(last.id) <= 0 {
		id = last.id
		binary.BigEndian.PutUint64(id[8:], binary.BigEndian.Uint64(id[8:])+1)
	}
	last.id = id
	return id.String(), time.Now()
}
