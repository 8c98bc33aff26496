package parity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

// noteWarnings says which rules could not be applied properly, and what to do.
func noteWarnings(pairsByNote map[delta.Note]int, rules []*rule) (warnings []string) {
	notes := slices.SortedFunc(maps.Keys(pairsByNote), func(a, b delta.Note) int {
		return cmp.Or(a.Rule-b.Rule, cmp.Compare(a.Trouble, b.Trouble), strings.Compare(a.Setting, b.Setting), compareBools(a.ByName, b.ByName), strings.Compare(a.Name, b.Name))
	})
	for _, n := range notes {
		var format string
		switch n.Trouble {
		case delta.SawToken:
			format = "needed a hidden value in %s, which counts as a difference: "
			if rules[n.Rule].uncomparedIf != nil {
				format = "needed a hidden value in %s, so none of those can pass: "
			}
		case delta.ExprFailed:
			format = "failed on a value in %s, which counts as a difference: guard what may be absent with ?. or ??"
		case delta.GaveUp:
			format = "stopped looking for the best match in %s, which may look worse for it: match the elements by a key"
		}
		warning := rules[n.Rule].name() + " " + fmt.Sprintf(format, phrase.Count(pairsByNote[n], "pair"))
		if n.Trouble == delta.SawToken {
			warning += howToOpen(n, rules[n.Rule].source)
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

// howToOpen says what lets a rule read the value that it needed. It never offers $, which would open
// every value.
func howToOpen(n delta.Note, r Rule) string {
	if n.Setting == "" {
		return "no setting opens a client's id, a file or undecoded bytes"
	}
	entries := []string{r.Path, r.TestPath}
	if n.ByName {
		entries = []string{n.Name}
	}
	var quoted []string
	for _, entry := range entries {
		if strings.Trim(entry, "$.*[]") != "" {
			quoted = append(quoted, strconv.Quote(entry))
		}
	}
	advice := "name the field that it needs in redact." + n.Setting
	if len(quoted) > 0 {
		advice = fmt.Sprintf("add redact.%s: [%s]", n.Setting, strings.Join(quoted, ", "))
	}
	if n.Setting == "keep" {
		advice = "the value is personal; if it may be stored, " + advice
	}
	return advice + ", which takes effect for new traffic"
}
