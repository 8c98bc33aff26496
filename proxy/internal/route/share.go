package route

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
)

// inShare reports whether a client is within the given share of all clients. It depends on the
// client's id alone, so every process agrees, and a wider share keeps all of a narrower one.
//
// A request with no client is decided by its own id, so that such requests keep their true
// weight in a report.
func inShare(share float64, client, id string) bool {
	if share == 1 {
		return true
	}
	sum := sha256.Sum256([]byte(cmp.Or(client, id)))
	return float64(binary.BigEndian.Uint32(sum[:])) < share*(1<<32)
}
