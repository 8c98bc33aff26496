package fork

import (
	"bytes"

	"github.com/darkfork/darkfork/capture"
)

// sent says where each leg went, given the request's body. It allocates only if the test leg's request
// is not the client's.
func (x *exchange) sent(request []byte) (legs [3]*capture.Sent) {
	legs[0], legs[1] = x.Prod.Sent(), x.Test.Sent()
	if x.shadows.control != nil {
		legs[2] = x.Control.Sent()
	}
	if r := &x.shadows.changes; r.target != "" {
		test := *legs[1]
		test.URL, test.Template, test.Header = r.target, x.shadows.decision.TestTemplate(), r.header
		switch {
		case r.body == nil || bytes.Equal(r.body, request):
		case len(r.body) > capture.MaxSentBody:
			test.LargeBody = true
		default:
			test.Body = r.body
		}
		legs[1] = &test
	}
	return legs
}
