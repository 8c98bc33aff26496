package fork

import (
	"github.com/darkfork/darkfork/capture"
)

// sent says where each leg went. It allocates only if the test leg's request is not the client's.
func (x *exchange) sent() (legs [3]*capture.Sent) {
	legs[0], legs[1] = x.Prod.Sent(), x.Test.Sent()
	if x.shadows.control != nil {
		legs[2] = x.Control.Sent()
	}
	if r := &x.shadows.changes; r.target != "" {
		test := *legs[1]
		test.URL, test.Template, test.Header, test.Body = r.target, x.shadows.decision.TestTemplate(), r.header, r.body
		legs[1] = &test
	}
	return legs
}
