package report_test

import (
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
)

const hiddenClient = "[client:2e7d2c03a9507ae2]"

// hiddenResult judges one pair whose field differs. how is what its record says, if anything.
func hiddenResult(t *testing.T, o parity.Options, prod, test, how string) *parity.Result {
	t.Helper()
	line := fmt.Sprintf(`{"v":1,"kind":"pair","id":"1","time":"2026-12-25T10:00:00Z","client":%q,"route":"GET /x","prod":{"status":200,"json":{%s}},`+
		`"test":{"status":200,"json":{%s}},"differ":[{"prod":"aaaaaaaaaaaaaaaa","test":"bbbbbbbbbbbbbbbb","how":%q}]}`, hiddenClient, prod, test, how)
	r, err := parity.Run(t.Context(), lake.FromReader("stdin", strings.NewReader(line)), o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestEveryReportExplainsHiddenValues(t *testing.T) {
	const a, b, name = `"fund":"[text:aaaaaaaaaaaaaaaa]"`, `"fund":"[text:bbbbbbbbbbbbbbbb]"`, `"fund":"[name:bbbbbbbbbbbbbbbb]"`
	for _, c := range []struct {
		prod, test, how, words string
		commands, configs      int
	}{
		{a, b, "case", "only in case", 1, 1},
		{a, b, "spaces", "only in spaces", 1, 1},
		{a, b, "encoding", "only in encoding", 1, 1},
		{a, b, "cut", "one is cut short", 1, 1},
		{a, b, "other", "another value", 1, 1},
		{a, b, "", "both hidden", 1, 1},
		{a, b, "of a later release", "both hidden", 1, 1},
		{a, name, "case", "only in case", 1, 0},
		{a, "", "", "prod is hidden", 1, 1},
		{`"fund":null`, b, "", "test is hidden", 1, 1},
		{`"fund":1`, `"fund":2`, "", "", 0, 0},
	} {
		for _, client := range []string{"", hiddenClient} {
			r := hiddenResult(t, parity.Options{Client: client}, c.prod, c.test, c.how)
			for _, format := range report.Formats() {
				if format == "json" {
					continue
				}
				out := strings.ReplaceAll(html.UnescapeString(assets.ReplaceAllString(render(t, format, r), "")), `""`, `"`)
				words := c.words
				if format == "text" && strings.HasSuffix(words, "hidden") {
					words = "[text:…]"
				}
				if !strings.Contains(out, words) || strings.Count(out, "darkfork replay --only '"+hiddenClient+"' --show") != c.commands ||
					strings.Count(out, "redact: {readable:") != c.configs || strings.Count(out, `redact: {readable: ["$.fund"]}`) != c.configs {
					t.Errorf("%+v as %s, for client %q:\n%s", c, format, client, out)
				}
			}
		}
	}
	if out := render(t, "json", hiddenResult(t, parity.Options{}, a, b, "cut")); !strings.Contains(out, `"how":"cut","readable":"$.fund"`) {
		t.Error(out)
	}
}

func TestNoteCoversAnAnomalysLikelyCause(t *testing.T) {
	r := richResult()
	r.Trend[5].NewCauses[0].LikelyCause = &parity.LikelyCause{CallDifference: quote}
	r.Trend[5].NewCauses[0].LikelyCause.Values = values("25.50", `"[number:bbbbbbbbbbbbbbbb]"`)
	for _, format := range []string{"text", "markdown", "html"} {
		if out := render(t, format, r); !strings.Contains(out, "(test is hidden)") || strings.Count(out, " --show") != 1 {
			t.Errorf("%s:\n%s", format, out)
		}
	}
}

func TestNoteNamesNoFieldThatSuggestionsLeftOut(t *testing.T) {
	r := hiddenResult(t, parity.Options{Suggest: true}, `"memo":"[text:aaaaaaaaaaaaaaaa]"`, `"memo":"[text:bbbbbbbbbbbbbbbb]"`, "case")
	for _, format := range report.Formats() {
		if out := render(t, format, r); strings.Contains(out, "redact:") {
			t.Errorf("%s:\n%s", format, out)
		}
	}
}

func TestTextKeepsHowInANarrowColumn(t *testing.T) {
	key := `"` + strings.Repeat("long", 40) + `":`
	text := render(t, "text", hiddenResult(t, parity.Options{}, key+`"[address:aaaaaaaaaaaaaaaa]"`, key+`"[address:bbbbbbbbbbbbbbbb]"`, "encoding"))
	if !strings.Contains(text, "  "+hiddenClient+"  $.long") || !strings.Contains(text, "  [address:…]  [address:…] only in encoding\n") {
		t.Error(text)
	}
}

func TestReadableOffersCanBePasted(t *testing.T) {
	type config struct {
		Parity struct{ Rules []any }
		Redact struct{ Readable []string }
	}
	r := withOffer(suggestingResult())
	var got config
	if err := yaml.Unmarshal([]byte(render(t, "text", r)), &got); err != nil || len(got.Parity.Rules) != 2 {
		t.Fatal(err, got)
	}
	if diff := cmp.Diff([]string{"$.holdings[*].name", "$['a: #b']"}, got.Redact.Readable); diff != "" {
		t.Error(diff)
	}
	for _, format := range []string{"html", "markdown"} {
		if out := html.UnescapeString(render(t, format, r)); !strings.Contains(out, r.Readable.Config) || !strings.Contains(out, "12 distinct values over 500 clients") {
			t.Errorf("%s:\n%s", format, out)
		}
	}
}

func withOffer(r *parity.Result) *parity.Result {
	r.Readable = &parity.ReadableOffer{Config: `redact: {readable: ["$.holdings[*].name", "$['a: #b']"]}`, Fields: []parity.ReadableField{
		{Path: "$.holdings[*].name", Evidence: "12 distinct values over 500 clients", Failing: 3},
		{Path: "$['a: #b']", Evidence: "3 distinct values over 20 clients"},
	}}
	return r
}
