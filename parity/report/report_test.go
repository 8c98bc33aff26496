package report_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
)

var update = flag.Bool("update", false, "rewrite the golden reports")

// assets have files of their own, and so are left out of the golden pages, as is what is compressed.
var assets = regexp.MustCompile(`(?s)<style>.*?</style>\n|<script(?: type="application/gzip"[^>]*)?>.*?</script>\n|sha256-[^=]+=`)

func judge(t *testing.T, l *lake.Lake, rules ...parity.Rule) *parity.Result {
	t.Helper()
	r, err := parity.Run(t.Context(), l, parity.Options{Rules: rules, Now: noon, Command: []string{"darkfork", "parity", "/data/lake"}})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func judgeLines(t *testing.T, name string, lines ...string) *parity.Result {
	t.Helper()
	return judge(t, lake.FromReader(name, strings.NewReader(strings.Join(lines, "\n"))))
}

func render(t testing.TB, format string, r any) string {
	t.Helper()
	var b strings.Builder
	var err error
	if tables, ok := r.(*parity.Tables); ok {
		err = report.WriteTables(&b, format, tables)
	} else {
		err = report.Write(&b, format, r.(*parity.Result))
	}
	if err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// testdata/lake is in version 1 of the record and is never rewritten: a lake
// that a user has stored must score the same in every later release.
func TestGoldenReports(t *testing.T) {
	l, err := lake.Open(filepath.Join("testdata", "lake"))
	if err != nil {
		t.Fatal(err)
	}
	results := map[string]any{
		"tables": jobsResult(),
		"lake":   judge(t, l, parity.Rule{Path: "$.born", Within: new(24 * time.Hour)}),
		"empty":  judgeLines(t, "stdin"),
		"rich":   richResult(),
		"client": explainedResult(),
		"scoped": scopedResult(),
	}
	for name, r := range results {
		for _, format := range report.Formats() {
			got, golden := render(t, format, r), filepath.Join("testdata", name+"."+format)
			if format == "json" && (name == "rich" || name == "client" || name == "scoped") { // it would only repeat the fixture
				continue
			}
			got = assets.ReplaceAllString(got, "")
			if *update {
				err = os.WriteFile(golden, []byte(got), 0o600)
			}
			want, readErr := os.ReadFile(golden)
			if diff := cmp.Diff(string(want), got); err != nil || readErr != nil || diff != "" {
				t.Errorf("%s (rewrite it with -update): %v\n%s", golden, errors.Join(err, readErr), diff)
			}
		}
	}
}

func pair(id int, name, prod, test string) string {
	return fmt.Sprintf(`{"v":1,"kind":"pair","id":"%[1]d%[2]s","time":"2026-12-25T10:00:00Z","run":"%[2]s","client":"%[1]d%[2]s","route":"GET /%[1]d%[2]s","key":"%[1]d%[2]s","prod":{%[3]s},"test":{%[4]s}}`,
		id, name, prod, test)
}

func hostileResult(t *testing.T) *parity.Result {
	t.Helper()
	const text = `\u001b[2J\u009b\r\n\u202e\u2066\udb40\udc41<script>alert(1)</script>\"results\":[` + "\xff\u202e"
	body := func(format string) string { return `"status":200,"json":` + fmt.Sprintf(format, text) }
	return judgeLines(t, "\x1b[2J<script>",
		pair(1, text, body(`{"%s":"%[1]s"}`), body(`{"%s":["%[1]s"]}`)),
		pair(2, text, `"status":200`, `"error":"`+text+`"`),
		"<script>")
}

func TestJSONIsTheResult(t *testing.T) {
	r := hostileResult(t)
	direct, err := json.Marshal(r)
	var want, got any
	if err := errors.Join(err, json.Unmarshal(direct, &want), json.Unmarshal([]byte(render(t, "json", r)), &got)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTextKeepsToAScreen(t *testing.T) {
	name, long := strings.Repeat("n", 30), strings.Repeat("long ", 200)
	var lines []string
	for i := range 3000 {
		prod := fmt.Sprintf(`"status":200,"json":{"%d%s":"a%[2]s"}`, i, long)
		lines = append(lines, pair(i, name, prod, []string{strings.Replace(prod, `"a`, `"b`, 1), prod, `"error":"shed"`}[i%3]), "x")
	}
	for _, r := range []*parity.Result{judgeLines(t, "stdin", lines...), richResult()} {
		text := render(t, "text", r)
		if strings.Count(text, "\n") > 40 {
			t.Errorf("more than 40 lines:\n%s", text)
		}
		for line := range strings.SplitSeq(text, "\n") {
			if utf8.RuneCountInString(line) > 100 {
				t.Errorf("more than 100 columns: %s", line)
			}
		}
	}
}

func TestWorstClientsShowEachField(t *testing.T) {
	differing := func(id int, prod, test string) string {
		line := pair(id, "x", `"status":200,"json":`+prod, `"status":200,"json":`+test)
		return strings.Replace(line, fmt.Sprintf("GET /%dx", id), "GET /x", 1)
	}
	lines := []string{differing(0, `{"cash":100}`, `{"cash":110}`)}
	for i := range 9 {
		lines = append(lines, differing(i+1, "["+strings.Repeat("0,", i)+"1]", "["+strings.Repeat("0,", i)+"2]"))
	}
	_, worst, _ := strings.Cut(render(t, "text", judgeLines(t, "stdin", lines...)), "Worst clients (5 of 10)")
	if strings.Count(worst, "100%") != 4 || !strings.Contains(worst, "10%  0x      $.cash  100   110") {
		t.Error(worst)
	}
}

func TestLongNamesKeepTheirEnds(t *testing.T) {
	deep := strings.Repeat("segment/", 12)
	body := func(n int) string {
		return fmt.Sprintf(`"status":200,"json":{"%s":{"price":%d,"cost":%[2]d}}`, strings.Repeat("holdings", 12), n)
	}
	on := func(route, line string) string {
		return strings.NewReplacer(`"route":"GET /`, `"route":"GET /`+deep+route, `"run":"`, `"run":"`+deep).Replace(line)
	}
	text := render(t, "text", judgeLines(t, "stdin",
		on("summary", pair(1, "x", body(1), body(2))), on("details", pair(2, "x", body(1), `"error":"shed"`))))
	for end, want := range map[string]int{".price": 2, ".cost": 1, "/summary1x": 2, "/details2x": 2, "segment/x": 1} {
		if got := strings.Count(text, end); got != want {
			t.Errorf("%s is shown %d times, want %d:\n%s", end, got, want, text)
		}
	}
	for line := range strings.SplitSeq(text, "\n") {
		if utf8.RuneCountInString(line) > 100 {
			t.Errorf("more than 100 columns: %s", line)
		}
	}
}

func TestWriteReportsFailure(t *testing.T) {
	r := judgeLines(t, "stdin")
	if err := report.Write(io.Discard, "pdf", r); err == nil || !strings.Contains(err.Error(), "text, json, html") {
		t.Errorf("got %v", err)
	}
	reader, closed := io.Pipe()
	reader.Close()
	for _, format := range report.Formats() {
		if err := report.Write(closed, format, r); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func TestHeadline(t *testing.T) {
	for _, c := range []struct {
		why   string
		now   float64
		after []float64
		want  string
	}{
		{"three, if no few reach the minimum", .5, []float64{.7, .8, .94, .95, .96, 1}, "Fix these 3 causes and 94% pass"},
		{"the few that reach it", .5, []float64{.7, .8, .9, .95, .99, 1}, "Fix these 5 causes and 99% pass"},
		{"and no more than those", .5, []float64{.995, 1}, "Fix the first cause and 99.5% pass"},
		{"not a third that gains nothing", .5, []float64{.7, .8, .8, .9}, "Fix these 2 causes and 80% pass"},
		{"as many as it takes to gain", .5, []float64{.5, .5, .5, .5, .5, .6, .7}, "Fix the first 6 causes and 60% pass"},
		{"a run that passes can still gain", .99, []float64{.995, 1}, "Fix these 2 causes and 100% pass"},
		{"none if nothing gains", .5, []float64{.5, .5}, ""},
	} {
		r := richResult()
		r.PassRate, r.Causes = c.now, nil
		for _, rate := range c.after {
			r.Causes = append(r.Causes, parity.Cause{PassRateAfter: rate})
		}
		for _, format := range []string{"text", "html", "markdown", "junit"} {
			if got := regexp.MustCompile(`Fix .*?% pass`).FindString(render(t, format, r)); got != c.want {
				t.Errorf("%s, in %s: got %q, want %q", c.why, format, got, c.want)
			}
		}
	}
}
