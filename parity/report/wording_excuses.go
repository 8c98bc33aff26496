package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity"
)

// excuse says why a difference does not count. It returns "" for one that does.
func excuse(d parity.Difference) string {
	switch {
	case d.Excuse == "":
		return ""
	case d.Excuse == parity.ExcuseNoise && d.ExcuseText != "":
		return "excused as noise: " + inert(d.ExcuseText)
	}
	return "excused: " + inert(cmp.Or(d.ExcuseText, d.Excuse))
}

// ruleSentence says what a rule does.
func ruleSentence(e parity.RuleEffect) string {
	return inert(cmp.Or(e.Sentence, fmt.Sprintf("rule %d (%s)", e.Rule, e.Summary)))
}

// ruleInWords returns the reason why a pair is uncompared, with what its rule does in place of the rule's summary.
func ruleInWords(r *parity.Result, reason string) string {
	if !strings.Contains(reason, "rule ") {
		return reason
	}
	for _, e := range r.Rules {
		subject := fmt.Sprintf("rule %d ", e.Rule)
		if effect, ok := strings.CutPrefix(e.Sentence, subject); ok {
			reason = strings.Replace(reason, subject+"("+e.Summary+")", subject+"("+effect+")", 1)
		}
	}
	return reason
}

// rematch says where an element that was matched out of place stood on each side, as in
// "$.holdings[2], which is [0] on the test path". It returns "" for any other difference.
func rematch(d parity.Difference) string {
	prod, test := d.Path, d.TestPath
	if test == "" || test == prod {
		return ""
	}
	for { // drop what follows the last index that differs
		p, t := strings.LastIndexByte(prod, '['), strings.LastIndexByte(test, '[')
		if p < 0 || t < 0 {
			return inert(d.Path + ", which is " + d.TestPath + " on the test path")
		}
		prodIndex, _, _ := strings.Cut(prod[p:], "]")
		testIndex, _, _ := strings.Cut(test[t:], "]")
		if prodIndex != testIndex {
			prod, test = prod[:p]+prodIndex+"]", test[:t]+testIndex+"]"
			break
		}
		prod, test = prod[:p], test[:t]
	}
	from := max(strings.LastIndexByte(test[:payload.CommonPrefix(prod, test)], '['), 0)
	return inert(prod + ", which is " + test[from:] + " on the test path")
}
