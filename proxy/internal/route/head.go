package route

import (
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/inflate"
)

// A body that is shed or too large is lost, but its pair must still count against its client. The
// id is nearly always in the first bytes, so those are kept.
const (
	maxHead         = 4 << 10
	maxInflatedHead = 16 << 10
)

// HeadSize returns how much of the start of the body IdentifyByHead needs.
func (d *Decision) HeadSize() int {
	if d.policy.client.kind == "body" {
		return maxHead
	}
	return 0
}

// IdentifyByHead is Identify for a body of which only the start is left. That is little work, so it
// waits for no turn.
func (d *Decision) IdentifyByHead(pair *capture.Pair, head []byte) {
	d.Identify(pair, nil)
	if pair.Client != "" || d.KeepClient || len(head) == 0 {
		return
	}
	head = inflate.Head(d.Request.Header.Get("Content-Encoding"), head, maxInflatedHead)
	isProtobuf := rpc.IsProtobuf(d.Request.Header)
	if isProtobuf {
		head = d.callHeadAsJSON(head)
	}
	// In protobuf, a number that comes after the head reads as 0.
	if id := d.policy.client.inBody(string(head), true); id != "0" || !isProtobuf {
		pair.Client = strings.TrimSpace(id)
	}
}
