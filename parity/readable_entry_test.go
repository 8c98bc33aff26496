package parity_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
	"github.com/darkfork/darkfork/redact"
)

var funds = []string{"Global Growth", "Steady Income", "Green Future"}

// recordAndJudge records 21 clients under a config's redact section. In body, FUND is one of a
// few values, which the test path has in capitals, and OWN is each client's own.
func recordAndJudge(t *testing.T, config, contentType, body string, o parity.Options) (result *parity.Result, stored string) {
	t.Helper()
	var settings struct{ Redact redact.Options }
	if err := yaml.Unmarshal([]byte(config), &settings); err != nil {
		t.Fatal(err)
	}
	settings.Redact.Key = []byte("a key of 16 bytes or more")
	redactor, err := redact.New(settings.Redact)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	recorder, err := capture.NewRecorder(capture.Options{Sink: capture.Folder(dir), Redactor: redactor})
	if err != nil {
		t.Fatal(err)
	}
	for i := range 21 {
		leg := func(fund string) capture.Leg {
			text := strings.NewReplacer("FUND", fund, "OWN", fmt.Sprintf("Private matter %c", 'a'+i)).Replace(body)
			return capture.Leg{Status: 200, Header: http.Header{"Content-Type": {contentType}, "X-Plan": {fund}}, Body: []byte(text)}
		}
		fund := funds[i%len(funds)]
		recorder.Record(&capture.Pair{
			ID: fmt.Sprint(i), Time: time.Now(), Run: "r", Client: fmt.Sprint("client-", i), Request: capture.Request{Method: "GET", URL: "/x"},
			Prod: leg(fund), Test: leg(strings.ToUpper(fund)),
		})
	}
	if err := recorder.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	l, err := lake.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	var mu sync.Mutex
	err = l.Read(t.Context(), func(b lake.Batch) {
		mu.Lock()
		defer mu.Unlock()
		for _, r := range b.Records {
			all = append(all, strings.Clone(r.Line))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return run(t, o, all), strings.Join(all, "\n")
}

func TestPastedLinesOpenThatFieldAlone(t *testing.T) {
	for _, c := range []struct {
		contentType, body, entry string
		suggested                bool
	}{
		{"application/json", `{"holdings":[{"fund":"FUND","memo":"OWN"}],"other":{"fund":"OWN"}}`, "$.holdings[*].fund", true},
		{"application/json", `{"Unit Description":["FUND"],"memo":"OWN"}`, "$['Unit Description'][*]", true},
		{"application/x-ndjson", "{\"fund\":\"FUND\"}\n{\"memo\":\"OWN\"}\n", "$[*].fund", true},
		{"text/csv", "fund,memo\nFUND,OWN\n", "$[*].fund", true},
		{"application/xml", `<x:list xmlns:x="urn:x"><x:fund>FUND</x:fund><x:fund>FUND</x:fund><memo>OWN</memo></x:list>`, "$.list.fund", true},
		{"application/xml", `<list><row fund="FUND" memo="OWN"/></list>`, "$.list.row.fund", true},
		{"application/xml", `<list><fund value="FUND"/><memo>OWN</memo></list>`, "$.list.fund", true},
		{"application/x-www-form-urlencoded", "holdings[0][fund]=FUND&memo=OWN", "$.holdings[*].fund", true},
		{"text/html", `<html><body><p class="fund">FUND</p><p>OWN</p></body></html>`, "fund", false},
		{"application/json", `{"memo":"OWN"}`, "x-plan", false},
	} {
		t.Run(c.entry, func(t *testing.T) {
			var o parity.Options
			if c.entry == "x-plan" {
				o.Headers = []string{c.entry}
			}
			o.Suggest = true
			r, _ := recordAndJudge(t, "", c.contentType, c.body, o)
			checkEqual(t, []any{c.entry, redact.Case}, []any{r.Results[0].Worst.Readable, r.Results[0].Worst.How})
			config := fmt.Sprintf("redact: {readable: [%q]}", c.entry)
			if c.suggested {
				checkEqual(t, config, r.Readable.Config)
				var printed strings.Builder
				if err := report.Write(&printed, "text", r); err != nil {
					t.Fatal(err)
				}
				config = printed.String()
			}

			r, stored := recordAndJudge(t, config, c.contentType, c.body, o)
			prod := strings.Trim(string(r.Results[0].Worst.Prod), `"`)
			if !slices.Contains(funds, prod) || strings.Contains(stored, "Private") || r.Readable != nil {
				t.Errorf("the report shows %s and offers %+v, and the lake has\n%s", prod, r.Readable, stored)
			}
		})
	}
}
