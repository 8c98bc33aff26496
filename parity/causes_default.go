package parity

import (
	"fmt"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

var exactnessReasons = map[delta.Exactness]string{
	delta.NamedAsID:      "it is named as an id or a code",
	delta.NotNamedAmount: "it is a long number that is not named as an amount",
	delta.InString:       "it is a whole number in a string",
}

// restsOn returns the default that fails each of the cause's examples, if there is one.
func (c *cause) restsOn() *Default {
	var example *score.Example
	for _, a := range c.clients {
		if a.Example != nil && a.Example.Exact == 0 {
			return nil
		}
		if example == nil {
			example = a.Example
		}
	}
	if example == nil || !isRulePath(c.Route, c.Path) {
		return nil
	}
	return &Default{
		Reason: exactnessReasons[example.Exact], Rule: fmt.Sprintf("{route: %q, path: %q, numeric: true}", c.Route, c.Path),
		Hidden: payload.HasToken(example.Prod + example.Test), Readable: example.Readable,
	}
}
