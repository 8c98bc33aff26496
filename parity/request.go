package parity

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/calls"
)

const maxShownRequest = 2000

func requestOf(r *capture.Record) Request {
	c := calls.Parse(r)
	text := cmp.Or(c.Sent.JSON, gjson.Parse(c.Sent.Text).Str)
	return Request{Method: payload.Truncate(c.Method, maxName), URL: payload.Truncate(c.URL, maxShownRequest), Body: payload.Truncate(text, maxShownRequest)}
}

// legRequestsOf returns the request of a pair as each leg got it.
func legRequestsOf(r *capture.Record) []LegRequest {
	return []LegRequest{{"prod", requestOf(r)}, {"test", requestOf(r)}}
}
