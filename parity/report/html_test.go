package report_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

var tags = regexp.MustCompile(`<[^>]*>`)

func TestTheVerdictSaysHowMuchWasHidden(t *testing.T) {
	leftOut := richResult()
	leftOut.Rules, leftOut.Noise, leftOut.WithinThreshold, leftOut.Forgiven = []parity.RuleEffect{{Rule: 1, Matched: true, Pairs: 5, WholePairs: true}}, nil, nil, nil
	for want, r := range map[string]*parity.Result{
		"230 differences by rules, 96 differences as noise, 12 differences within the threshold, 1 difference forgiven.": richResult(),
		"34 differences accepted, the values of 1 cause by redaction.":                                                   scopedResult(),
		"5 whole pairs by rules.":             leftOut,
		"nothing. No difference was excused.": judgeLines(t, "stdin", pair(1, "x", `"status":200,"json":1`, `"status":200,"json":2`)),
	} {
		page := render(t, "html", r)
		line := regexp.MustCompile(`<p class="excuses">.*`).FindString(page)
		if got := tags.ReplaceAllString(line, ""); got != "Hidden: "+want {
			t.Errorf("got %q, want %q", got, want)
		}
		for _, link := range regexp.MustCompile(`href="#([^"]*)"`).FindAllStringSubmatch(line, -1) {
			if !strings.Contains(page, ` id="`+link[1]+`"`) {
				t.Errorf("%s leads nowhere", link[0])
			}
		}
	}
}

func TestThePageFoldsTheLaterCausesOfABug(t *testing.T) {
	var lines []string
	for i := range 3 {
		line := pair(i, "x", `"status":200,"json":{"a":1,"b":1,"c":1,"d":1}`, `"status":200,"json":{"a":2,"b":2,"c":2,"d":2}`)
		lines = append(lines, regexp.MustCompile(`"(run|route)":"[^"]*"`).ReplaceAllString(line, `"$1":"x"`))
	}
	var got []string
	for _, row := range regexp.MustCompile(`<tbody class="cause first([^"]*)"`).FindAllStringSubmatch(render(t, "html", judgeLines(t, "stdin", lines...)), -1) {
		got = append(got, row[1])
	}
	if want := ", same-bug, same-bug, later same-bug"; strings.Join(got, ",") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
