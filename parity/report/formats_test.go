package report_test

import (
	"encoding/csv"
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/darkfork/darkfork/parity"
)

// verdictCount counts the clients of a result, or its tables and jobs.
func verdictCount(r any) int {
	if tables, ok := r.(*parity.Tables); ok {
		return len(tables.Tables) + len(tables.Jobs) + len(tables.Skipped)
	}
	return len(r.(*parity.Result).Results)
}

func csvRows(t *testing.T, r any) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(render(t, "csv", r))).ReadAll()
	if err != nil || len(rows) != verdictCount(r)+1 {
		t.Fatalf("%d rows for %d results: %v", len(rows), verdictCount(r), err)
	}
	return rows[1:]
}

func TestCSVHasNoFormulas(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "@SUM(A1)": "'@SUM(A1)", "-1+1": "'-1+1", "  =1": "'  =1", "＝1": "'＝1",
		"\t=1": `\u0009=1`, "a;=1": "a;'=1", "-100.00": "-100.00", "-1e-3": "-1e-3", `a,"b"`: `a,"b"`,
	} {
		if got := csvRows(t, &parity.Result{Results: []parity.ClientResult{{Client: text}}})[0][0]; got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	for name, r := range hostileResults(t) {
		for _, cell := range slices.Concat(csvRows(t, r)...) {
			if strings.HasPrefix(cell, "=") || strings.Contains(cell, ";=") {
				t.Errorf("%s has the formula %s", name, cell)
			}
		}
	}
}

func TestJUnitCountsWhatItHoldsAndIsGreenOnlyForAPass(t *testing.T) {
	results := hostileResults(t)
	results["empty"] = judgeLines(t, "stdin")
	results["inconclusive"] = judgeLines(t, "stdin", pair(1, "x", `"status":200`, `"error":"shed"`))
	results["pass"] = judgeLines(t, "stdin", pair(1, "x", `"status":200`, `"status":200`))
	for name, r := range results {
		var got struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
			Skipped  int `xml:"skipped,attr"`
			Cases    []struct {
				Failure *string `xml:"failure"`
				Skipped *string `xml:"skipped"`
			} `xml:"testsuite>testcase"`
		}
		if err := xml.Unmarshal([]byte(render(t, "junit", r)), &got); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		failures, skipped := 0, 0
		for _, c := range got.Cases {
			if c.Failure != nil {
				failures++
			}
			if c.Skipped != nil {
				skipped++
			}
		}
		if got.Tests != verdictCount(r)+1 || got.Tests != len(got.Cases) || got.Failures != failures || got.Skipped != skipped || (failures == 0) != (name == "pass") {
			t.Errorf("%s: %d failures and %d skipped in %+v", name, failures, skipped, got)
		}
	}
}

func TestSuggestionsAreAConfigFile(t *testing.T) {
	type rules = []map[string]any
	odd := withInjectedText(suggestingResult(), hostile)
	odd.Suggestions = odd.Suggestions[:1]
	odd.Suggestions[0].Rule = "{path: \"$['\u202e\U000e0041 #']\", ignore: true}"
	none := richResult()
	none.Suggestions = []parity.Suggestion{}

	for r, want := range map[*parity.Result]rules{
		suggestingResult(): {{"path": "$.asOf", "within": "5s"}, {"path": "$.cash", "tolerance": 0.01}},
		odd:                {{"path": "$['\u202e\U000e0041 #']", "ignore": true}},
		none:               nil,
	} {
		text := render(t, "text", r)
		var config map[string]map[string]rules
		if err := yaml.Unmarshal([]byte(text), &config); err != nil || len(config) > 1 || !strings.HasPrefix(text, "# ") {
			t.Fatalf("%v in\n%s", err, text)
		}
		if diff := cmp.Diff(want, config["parity"]["rules"]); diff != "" {
			t.Error(diff)
		}
	}
	if text := render(t, "text", suggestingResult()); !strings.Contains(text, "    # clock: the two times are never more than 2 s apart") {
		t.Errorf("no evidence in\n%s", text)
	}
}

// oversized makes the lists of r as long as a result's can be, and its texts longer.
func oversized(r *parity.Result) *parity.Result {
	withInjectedText(r, strings.Repeat("`<\"@ ", 60))
	r.Causes, r.Warnings, r.Trend = slices.Repeat(r.Causes[:1], 1000), slices.Repeat(r.Warnings, 300), slices.Repeat(r.Trend, 100)
	r.WithinThreshold, r.Noise, r.Forgiven = slices.Repeat(r.Noise, 1000), slices.Repeat(r.Noise, 1000), slices.Repeat(r.Noise, 1000)
	r.Rules[0].Hid = r.Noise[:20]
	r.Rules, r.Routes = slices.Repeat(r.Rules, 20), slices.Repeat(r.Routes, 333)
	if r.Client != nil {
		r.Client.Pairs[0].Differences = slices.Repeat(r.Client.Pairs[0].Differences[:1], 200)
		r.Client.Pairs = slices.Repeat(r.Client.Pairs[:1], 50)
	}
	return r
}

func TestMarkdownFitsAComment(t *testing.T) {
	for _, r := range []*parity.Result{oversized(richResult()), oversized(explainedResult())} {
		if text := render(t, "markdown", r); len(text) > 65_536 || !strings.Contains(text, "The rest is left out") {
			t.Errorf("it has %d bytes, or does not say that it is cut", len(text))
		}
	}
}

func TestACauseThatReturnsIsNotNew(t *testing.T) {
	r := judgeLines(t, "lake",
		`{"v":1,"kind":"pair","id":"1","time":"2026-12-11T10:00:00Z","client":"a","prod":{"status":200},"test":{"status":404}}`,
		`{"v":1,"kind":"pair","id":"2","time":"2026-12-18T10:00:00Z","client":"a","prod":{"status":200},"test":{"status":200}}`,
		`{"v":1,"kind":"pair","id":"3","time":"2026-12-25T10:00:00Z","client":"a","prod":{"status":200},"test":{"status":404}}`)
	for format, want := range map[string]string{"text": r.Causes[0].ID + " back", "html": `2026-W50 <span class="tag fail">back`} {
		if got := render(t, format, r); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q", format, want)
		}
	}
}
