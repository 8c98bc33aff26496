package redact

import (
	"encoding/hex"
	"strings"
	"testing"
)

func TestDerivedKeysRevealNoTokenAndDifferByKeyAndPurpose(t *testing.T) {
	seen := map[string]bool{}
	for _, key := range []string{"the-first-dummy-key", "the-second-dummy-key"} {
		r, err := New(Options{Key: []byte(key)})
		if err != nil {
			t.Fatal(err)
		}
		for _, purpose := range []string{"", "7", "store"} {
			derived := hex.EncodeToString(r.DeriveKey(purpose))
			if len(derived) != 64 || seen[derived] || derived != hex.EncodeToString(r.DeriveKey(purpose)) {
				t.Errorf("%q gives %s, which is short, repeated or unstable", purpose, derived)
			}
			seen[derived] = true
			for _, public := range append(r.Digits(purpose), r.Fingerprint()) {
				if strings.HasPrefix(derived, public) {
					t.Errorf("the key for %q starts with %s, which a lake may hold", purpose, public)
				}
			}
		}
	}
}
