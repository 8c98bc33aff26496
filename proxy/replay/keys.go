package replay

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/darkfork/darkfork/internal/placeholder"
	"github.com/darkfork/darkfork/proxy/replay/internal/template"
)

// keys derive the ids and digests that are stored. A plain hash would let anyone
// who reads the lake or the state try out client ids against them.
type keys []byte

func newKeys(o *Options) keys {
	if o.Via != "" || o.Recording.Redactor == nil {
		return keys(o.Proxy.AdminToken)
	}
	// A Redactor does not give out its key. These tokens are as secret as it is,
	// since no client's id holds a NUL.
	return keys(o.Recording.Redactor.Client("replay\x001") + o.Recording.Redactor.Client("replay\x002"))
}

// digest returns 32 hex digits that only these parts, in this order, lead to.
func (k keys) digest(parts ...string) string {
	mac := hmac.New(sha256.New, k)
	for _, part := range parts {
		fmt.Fprintf(mac, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// secrets are the variables that the templates name. They are all read before
// the first request, and not changed after it.
type secrets struct {
	masked bool // in a dry run
	byName map[string]template.Value
	values []string
}

// load reads the variable that a placeholder names, if it names one.
func (s *secrets) load(name string) (isVariable bool, err error) {
	value, err := placeholder.Env(name)
	if value == "" {
		return false, err
	}
	if s.byName == nil {
		s.byName = map[string]template.Value{}
	}
	if s.byName[name] = (template.Value{Text: value}); !slices.Contains(s.values, value) {
		s.values = append(s.values, value)
	}
	return true, nil
}

func (s *secrets) get(name string) (template.Value, bool) {
	value, found := s.byName[name]
	if found && s.masked {
		return mask(name), true
	}
	return value, found
}

// trial looks up a real variable, and something harmless for any other name.
func (s *secrets) trial(name string) (template.Value, error) {
	if value, found := s.byName[name]; found {
		return value, nil
	}
	return template.Value{Text: "1"}, nil
}
