package server

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/rest"
	"github.com/darkfork/darkfork/parity"
)

const (
	acceptedFor = 30 * 24 * time.Hour // how long the draft of an accept lasts
	maxBugRules = 200                 // more would not fit in a URL
	wildError   = 9                   // a tolerance for an error of ten times or more would let any value pass
)

// A draft is a rule for the page to offer, which its reader may edit before trying it.
type draft struct {
	Name string `json:"name"`
	YAML string `json:"yaml"`
}

func (s *server) serveDrafts(w http.ResponseWriter, r *http.Request) error {
	result, err := s.live.Result(r.Context(), parity.Query{Run: r.FormValue("run")})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(result.Causes, func(c parity.Cause) bool { return c.ID == r.FormValue("cause") })
	if i < 0 {
		return rest.Errorf(http.StatusNotFound, "the run has no cause %.20q", r.FormValue("cause"))
	}
	var bug parity.Bug
	if j := slices.IndexFunc(result.Bugs, func(b parity.Bug) bool { return b.ID == result.Causes[i].Bug }); j >= 0 {
		bug = result.Bugs[j]
	}
	writeJSON(w, http.StatusOK, draftsFor(result.Causes[i], bug, cmp.Or(s.Parity.Now, time.Now())))
	return nil
}

// draftsFor returns the rules that fit a cause, those that hide least first.
func draftsFor(c parity.Cause, bug parity.Bug, now time.Time) (drafts []draft) {
	add := func(name string, rule parity.Rule) {
		if rule.Validate() == nil {
			drafts = append(drafts, draft{name, ruleYAML(rule)})
		}
	}
	here := func(name string, rule parity.Rule) {
		rule.Route, rule.Path = c.Route, c.Path
		if !strings.Contains(c.Route+c.Path, "…") { // a name that was cut matches nothing
			add(name, rule)
		}
	}
	var prod, test gjson.Result
	if len(c.Examples) > 0 {
		prod, test = gjson.ParseBytes(c.Examples[0].Prod), gjson.ParseBytes(c.Examples[0].Test)
	}
	numberGap, areNumbers := largestGap(c, func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
	timeGap, areTimes := largestGap(c, func(text string) (float64, error) {
		t, err := time.Parse(time.RFC3339, text)
		return float64(t.UnixMilli()) / 1000, err
	})
	if c.Default != nil && !c.Default.Hidden {
		here("Compare them as quantities", parity.Rule{Numeric: true})
	}
	switch from, to, isStatus := strings.Cut(c.Statuses, " → "); {
	case c.Kind == "no answer", strings.HasPrefix(to, "5"):
	case isStatus:
		add("Take the new status as intended", parity.Rule{Route: c.Route, Status: map[string]string{from: to}})
	case c.Kind == "order":
		here("Match the elements in any order", parity.Rule{Unordered: true})
	case areNumbers && c.Size != nil && c.Size.Median >= wildError:
	case areNumbers && numberGap > 0:
		here("Allow a tolerance", parity.Rule{Tolerance: roundUp(numberGap), Numeric: c.Default != nil || prod.Type == gjson.String || test.Type == gjson.String})
	case areNumbers:
		here("Take a number and its string as equal", parity.Rule{Numeric: true, Exact: true})
	case areTimes:
		here("Allow the times to be apart", parity.Rule{Within: new(time.Duration(math.Ceil(timeGap)) * time.Second)})
	case prod.Raw+test.Raw == "null":
		here("Take null and missing as equal", parity.Rule{Optional: true})
	case c.Kind == "added" && !strings.HasSuffix(c.Path, "[*]"):
		here("Allow the added field", parity.Rule{AllowAdded: true})
	case prod.Str != "" && strings.EqualFold(prod.Str, test.Str):
		here("Allow upper or lower case", parity.Rule{Equal: "upper(prod) == upper(test)"})
	}
	accept := func(cause string) parity.Rule {
		return parity.Rule{Cause: cause, Accept: "a known difference", Until: now.UTC().Add(acceptedFor).Format(time.DateOnly)}
	}
	if n := len(bug.Causes); n > 1 && n <= maxBugRules { // to accept one of them would turn nobody
		var list []string
		for _, cause := range bug.Causes {
			list = append(list, "- "+ruleYAML(accept(cause)))
		}
		drafts = append(drafts, draft{fmt.Sprintf("Accept the bug's %d causes until a date", n), strings.Join(list, "\n")})
	}
	add("Accept the cause until a date", accept(c.ID))
	if c.Kind == "status" || c.Kind == "no answer" {
		add("Ignore the whole route", parity.Rule{Route: c.Route, Ignore: true})
	} else {
		here("Ignore the field", parity.Rule{Ignore: true})
	}
	return drafts
}

// largestGap returns how far apart the sides of a cause's examples are at most, of those that parse can read.
func largestGap(c parity.Cause, parse func(string) (float64, error)) (gap float64, ok bool) {
	for _, e := range c.Examples {
		prod, prodErr := parse(gjson.ParseBytes(e.Prod).String())
		test, testErr := parse(gjson.ParseBytes(e.Test).String())
		if prodErr == nil && testErr == nil {
			gap, ok = max(gap, math.Abs(prod-test)), true
		}
	}
	return gap, ok && gap <= math.MaxFloat64
}

// roundUp returns the least number with one significant digit that is not below x, but for the
// error of a subtraction in floats.
func roundUp(x float64) string {
	exponent := int(math.Floor(math.Log10(x)))
	digit := math.Ceil(x/math.Pow10(exponent) - 1e-6)
	rounded, _ := strconv.ParseFloat(strconv.Itoa(int(digit))+"e"+strconv.Itoa(exponent), 64) // too large a one fails Validate
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
