package route

import (
	"cmp"
	"net/http"
	"unsafe"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/inflate"
	"github.com/darkfork/darkfork/internal/payload"
)

// A bodyReader lends out the decoded text of request bodies.
type bodyReader struct {
	maxBody int
	budget  *bodybuf.Budget
	// turn lets one body be inflated at a time. That is never refused, since a request whose
	// client is not found would be stored with the client's id in it.
	turn chan struct{}
}

func newBodyReader(o Options) bodyReader {
	return bodyReader{cmp.Or(o.MaxBody, payload.DefaultMaxBody), cmp.Or(o.Budget, bodybuf.NewBudget(0)), make(chan struct{}, 1)}
}

// takeTurn waits until a request with this header may be inflated, or decoded from protobuf.
func (r bodyReader) takeTurn(header http.Header) (done func()) {
	if header["Content-Encoding"] == nil && !rpc.IsProtobuf(header) {
		return func() {}
	}
	r.turn <- struct{}{}
	return func() { <-r.turn }
}

// read calls use with the decoded body, unless that is too large or badly encoded. use must clone
// what it keeps.
func (r bodyReader) read(d *Decision, data []byte, use func(text string)) {
	r.budget.Do(bodybuf.Urgent, func(m alloc.Meter) {
		plain, err := inflate.Metered(m, d.Request.Header, data, r.maxBody)
		if err == nil && rpc.IsProtobuf(d.Request.Header) {
			plain = d.callAsJSON(m, plain, r.maxBody)
		}
		if err == nil {
			use(unsafe.String(unsafe.SliceData(plain), len(plain))) // not copied, as it can be megabytes
		}
	})
}
