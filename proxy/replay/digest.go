package replay

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// A digestKey is the HMAC key for the ids and digests that are stored. With a plain
// hash, anyone who can read the lake or the state could test guesses of client ids.
type digestKey []byte

func newDigestKey(o *Options) digestKey {
	if o.Via != "" || o.Recording.Redactor == nil {
		return digestKey(o.Proxy.AdminToken)
	}
	// A Redactor does not expose its key, so derive one from two of its tokens. They
	// never appear in a record, since no client's id contains a NUL.
	return digestKey(o.Recording.Redactor.Client("replay\x001") + o.Recording.Redactor.Client("replay\x002"))
}

// digest returns an HMAC of the parts as 32 hex digits. Each part is prefixed with its
// length, so that different lists of parts give different input.
func (k digestKey) digest(parts ...string) string {
	mac := hmac.New(sha256.New, k)
	for _, part := range parts {
		fmt.Fprintf(mac, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
