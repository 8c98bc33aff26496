package report_test

import (
	"context"
	"fmt"
	"html"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
)

// scorePairs scores pairs of the client "a", each given as the members of its record from "prod" on. They
// get the ids p0, p1 and so on.
func scorePairs(t testing.TB, config string, o parity.Options, pairs ...string) *parity.Result {
	t.Helper()
	if err := yaml.Unmarshal([]byte(config), &o); err != nil {
		t.Fatal(err)
	}
	o.Now = time.Date(2026, 12, 25, 10, 1, 0, 0, time.UTC)
	var text string
	for i, p := range pairs {
		text += fmt.Sprintf(`{"v":1,"kind":"pair","id":"p%d","time":"2026-12-25T10:00:00Z","client":"a","route":"GET /x",%s}`+"\n", i, strings.ReplaceAll(p, "\n", ""))
	}
	r, err := parity.Run(context.Background(), lake.FromReader("input", strings.NewReader(text)), o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

const (
	excusingRules = `{threshold: 0.01, rules: [{path: $.cash, tolerance: 0.01}, {path: $.holdings, key: [symbol]}, {uncompared_if: prod.status == 202}]}`
	excusedPair   = `"request":{"method":"GET","url":"/x?at=[date:0123456789abcdef]","headers":{"accept":["application/json"]}},
"prod":{"status":200,"ms":12,"headers":{"cache-control":["no-store"],"content-type":["application/json"]},
"json":{"owner":"[name:0123456789abcdef]","cash":0.10,"price":100.0,"fee":50.0,"a":1,"b":2,"c":3,"d":4,"e":5,"f":6,"g":7,"h":8,"i":9,"j":"<img src=x>",
"holdings":[{"symbol":"A","total":1.00},{"symbol":"B","total":2.00},{"symbol":"C","total":3.00}]}},
"test":{"status":200,"ms":31,"headers":{"cache-control":["max-age=60"],"content-type":["application/json"]},
"json":{"owner":"[name:fedcba9876543210]","cash":0.11,"price":102.5,"fee":50.1,"a":1,"b":2,"c":3,"d":4,"e":5,"f":6,"g":7,"h":8,"i":9,"j":"<img src=x>",
"holdings":[{"symbol":"C","total":300.00},{"symbol":"A","total":1.00},{"symbol":"B","total":2.00}]}},
"control":{"status":200,"ms":11,"headers":{"cache-control":["no-store"],"content-type":["application/json"]},"json":{"price":101.2}}`
)

func TestEveryReportGivesExcusesInWords(t *testing.T) {
	const (
		rule       = "rule 1 allows $.cash to differ by up to 0.01"
		noise      = "production gave 101.2 when asked again (the control leg), so it varies by itself"
		where      = "$.holdings[2], which is [0] on the test path"
		within     = "within the threshold of 1%"
		uncompared = "rule 3 (leaves a pair uncompared if prod.status == 202)"
	)
	pairs := []string{excusedPair, `"prod":{"status":202,"json":1},"test":{"status":202,"json":1}`}
	whole, one := scorePairs(t, excusingRules, parity.Options{}, pairs...), scorePairs(t, excusingRules, parity.Options{Client: "a"}, pairs...)
	for _, c := range []struct {
		format string
		result *parity.Result
		want   []string
	}{
		{"text", whole, []string{rule, noise, uncompared}},
		{"markdown", whole, []string{rule, "asked again", "101.2", uncompared}},
		{"html", whole, []string{rule, "asked again", "101.2", where, uncompared}},
		{"junit", whole, []string{where}},
		{"json", whole, []string{rule, noise, `"summary":"tolerance on $.cash"`, `"test_path":"$.holdings[0].total"`, `"control":101.2`}},
		{"text", one, []string{rule, noise, where, within, uncompared}},
		{"markdown", one, []string{rule, noise, where, within, uncompared}},
		{"html", one, []string{rule, noise, where, within, uncompared}},
		{"json", one, []string{rule, noise, within, `"excuse":"noise"`, `"excuse":"rule 1 (tolerance on $.cash)"`}},
	} {
		text := strings.NewReplacer("`", "", `\`, "").Replace(html.UnescapeString(render(t, c.format, c.result)))
		text = strings.Join(strings.Fields(text), " ")
		for _, want := range c.want {
			if !strings.Contains(text, want) {
				t.Errorf("%s of one client (%v) lacks %q", c.format, c.result == one, want)
			}
		}
	}
}
