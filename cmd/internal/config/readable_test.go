package config

import (
	"slices"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

func TestWhatRulesNameIsNoData(t *testing.T) {
	var c Config
	c.Parity.Rules = []parity.Rule{
		{Route: "GET /users/top", Path: "$..['input[name=__VIEWSTATE]']['@Foo']"}, {Path: "$.Bar", TestPath: "$.Baz", Key: []string{"Lot"}}, {Path: "$["},
	}
	for _, name := range []string{"top", "__VIEWSTATE", "Foo", "Bar", "Baz", "Lot"} {
		if got := c.RedactOptions().Names; !slices.Contains(got, name) {
			t.Errorf("%s is not in %q", name, got)
		}
	}
}
