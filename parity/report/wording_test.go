package report_test

import (
	"context"
	"fmt"
	"html"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
)

// scoreBodies scores a client for each two bodies, production's and the test path's.
func scoreBodies(t *testing.T, o parity.Options, bodies ...[2]string) *parity.Result {
	t.Helper()
	var stored strings.Builder
	for i, b := range bodies {
		fmt.Fprintf(&stored, `{"v":1,"kind":"pair","id":"p%d","time":"2026-12-25T10:00:00Z","client":"c%[1]d","route":"GET /p",`+
			`"prod":{"status":200,"json":%s},"test":{"status":200,"json":%s}}`+"\n", i, b[0], b[1])
	}
	o.Now = noon
	r, err := parity.Run(context.Background(), lake.FromReader("stdin", strings.NewReader(stored.String())), o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func checkSays(t *testing.T, format string, r *parity.Result, phrases ...string) {
	t.Helper()
	got := strings.Join(strings.Fields(strings.ReplaceAll(html.UnescapeString(render(t, format, r)), "`", "")), " ")
	for _, want := range phrases {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %q in:\n%.3000s", format, want, got)
		}
	}
}

func TestEveryFormatShowsABugAndItsPattern(t *testing.T) {
	var bodies [][2]string
	for i := 1; i <= 10; i++ {
		bodies = append(bodies, [2]string{fmt.Sprintf(`{"cash":%d.25,"fee":1.5}`, i), fmt.Sprintf(`{"cash":%d25,"fee":-1.5}`, i)})
	}
	r := scoreBodies(t, parity.Options{}, bodies...)
	for _, format := range []string{"text", "markdown", "html", "junit"} {
		checkSays(t, format, r, "Fix the first bug and 100% pass", "are one bug: it hits 10 clients, and fixing it makes 10 pass", "×100 for all 10 clients", "sign flipped for all 10 clients")
	}
	checkSays(t, "text", r, r.Causes[0].ID+" 10 10 100% value $.cash", "+ "+r.Causes[1].ID+" value $.fee")
	checkSays(t, "html", r, "9,900%", "3 of 10 clients")
	checkSays(t, "csv", r, ",×100,"+r.Bugs[0].ID+",", "sign flipped for all 10 clients")
	for _, format := range []string{"text", "markdown", "html"} {
		checkSays(t, format, scoreBodies(t, parity.Options{Client: "c1"}, bodies...), "are one bug", "×100 for all 10 clients", "delta ×100")
	}
	checkSays(t, "markdown", scoreBodies(t, parity.Options{Cause: r.Causes[1].ID}, bodies...), "are one bug", "fixing its bug makes 10 pass", "Delta:** 200%")
}

func TestADeltaReadsAsItsRealSize(t *testing.T) {
	for _, c := range []struct{ prod, test, want string }{
		{"25.50", "2550", "×100"}, {"2550.0", "25.5", "÷100"}, {"1.5", "-1.5", "200%"}, {"1.5", "-150", "10,100%"}, {"4", "8", "100%"}, {"100", "106", "6%"},
		{"0", "4", "from 0"}, {`"a"`, `"b"`, "differs"}, {"1", "null", "type"}, {"[1]", "[]", "missing"},
	} {
		r := scoreBodies(t, parity.Options{}, [2]string{`{"total":` + c.prod + `}`, `{"total":` + c.test + `}`})
		checkSays(t, "text", r, "test "+c.want+" c0 $.total")
	}
}

func TestAShortenedListSaysHowManyOfHowMany(t *testing.T) {
	list := func(n int, element string) string { return "[" + strings.Repeat(element+",", n-1) + element + "]" }
	r := scoreBodies(t, parity.Options{}, [2]string{`{"fees":` + list(10, "1.5") + `}`, `{"fees":` + list(10, "2.5") + `}`})
	checkSays(t, "junit", r, "$.fees[0] (1 of 10 in the pair)")
	checkSays(t, "html", r, "$.fees[0] (1 of 10 in the pair)")

	r = scoreBodies(t, parity.Options{Client: "c0"}, [2]string{list(250, "1.5"), list(250, "2.5")})
	checkSays(t, "text", r, "Differences (200 of 250)")
	checkSays(t, "markdown", r, "Differences (25 of 250)")

	r = scoreBodies(t, parity.Options{}, [2]string{`{"fees":` + list(100, "1.5") + `}`, `{}`})
	checkSays(t, "csv", r, "(40 of 100 elements)")

	var fields []string
	for c := 'a'; c < 'a'+12; c++ {
		fields = append(fields, fmt.Sprintf(`"f%c":1`, c))
	}
	r = scoreBodies(t, parity.Options{}, [2]string{"{" + strings.Join(fields, ",") + "}", "{}"})
	checkSays(t, "junit", r, "8 of 12 causes")

	r = richResult()
	r.Warnings, r.NoiseCut, r.Rules[0].HidCut, r.Trend[5].NewCausesCut = strings.Fields("a b c d e f g"), 9, 4, 2
	checkSays(t, "text", r, "(4 of 7 warnings)", "(96 pairs); 1 of 10", "(3 of 6 runs)", "1 of 3 new causes")
	checkSays(t, "markdown", r, "(5 of 7 warnings)", "Noise set aside (1 of 10)", "What rule 1 hid (1 of 5)")
}

func TestWorstClientsAreThoseWithTheLargestRealSize(t *testing.T) {
	bodies := slices.Repeat([][2]string{{`{"total":1.5}`, `{"total":-1.5}`}}, 9)
	r := scoreBodies(t, parity.Options{}, append(bodies, [2]string{`{"total":1.5}`, `{"total":150}`})...)
	checkSays(t, "text", r, "test ×100 c9 $.total 1.5 150 200% c0")
}

func TestABugThatGainsNothingAloneSaysSo(t *testing.T) {
	const prod = `{"cash":1.5,"fee":1.5,"tax":1.5}`
	bodies := append(slices.Repeat([][2]string{{prod, `{"cash":3,"fee":1.5,"tax":1.5}`}}, 4), [2]string{prod, `{"cash":3,"fee":3,"tax":3}`})
	r := scoreBodies(t, parity.Options{}, bodies...)
	checkSays(t, "text", r, "it hits 1 client, and fixing it is not enough for any to pass")
	r = scoreBodies(t, parity.Options{Cause: r.Causes[1].ID}, bodies...)
	checkSays(t, "markdown", r, "fixing its bug is not enough for any to pass")
}

func TestTheCausesOfABugSayWhatTheyShareOnce(t *testing.T) {
	const passing = `{"type":"roth","cash":1.5,"fee":1.5}`
	r := scoreBodies(t, parity.Options{}, slices.Concat(slices.Repeat([][2]string{{passing, passing}}, 40),
		slices.Repeat([][2]string{{`{"type":"ira","cash":1.5,"fee":1.5}`, `{"type":"ira","cash":150,"fee":150}`}}, 10))...)
	for _, format := range []string{"text", "markdown"} {
		checkSays(t, format, r, r.Causes[0].ID+", "+r.Causes[1].ID+":")
		got := render(t, format, r)
		if strings.Count(got, "for all 10 clients") != 1 || strings.Count(got, "10 of 10 failing clients") != 1 {
			t.Errorf("%s:\n%s", format, got)
		}
	}
}

func TestEachPatternHasALineOfText(t *testing.T) {
	r := scoreBodies(t, parity.Options{}, [2]string{`{"cash":1.5,"fee":1.5}`, `{"cash":150,"fee":-1.5}`})
	if text := render(t, "text", r); strings.Count(text, "\n  pattern of ") != 2 {
		t.Error(text)
	}
}
