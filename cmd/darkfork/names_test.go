//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/firehosetest"
	"github.com/darkfork/darkfork/parity/report"
)

// namePlaces are cases in which NAME stands for a person's name and KEY for a field's. In a URL or
// a form they are written as %NAME and %KEY.
var namePlaces = []personalCase{
	{line: "GET /users/%NAME/orders"},
	{line: "GET /reports/%NAME.pdf"},
	{line: "GET /a?%KEY=%NAME&%NAME"},
	{line: "GET /a", header: "X-Some-Header: NAME", answerHeader: "X-Other-Header: NAME"},
	{line: "GET /a", header: "Cookie: a=%NAME", answerHeader: "Set-Cookie: a=%NAME; Path=/users/%NAME"},
	{line: "GET /a", header: "Referer: https://a.test/%NAME", answerHeader: "Location: /people/%NAME?%KEY=%NAME"},
	{line: "GET /a", answerHeader: `Content-Disposition: attachment; filename="NAME.pdf"`},
	{line: "POST /a", header: asJSON, body: `[{"op":"add","KEY":"NAME"}]`, answer: `{"KEY":"NAME","rows":[["NAME",1.5]],"note":"Dear NAME,"}`},
	{line: "GET /a", answer: `{"owedBy":{"NAME":12.5},"KEY":"{\"KEY\":\"NAME\"}"}`},
	{line: "GET /a", answer: `{"KEY":"NAME","cut":"NAME`},
	{line: "GET /a", answerHeader: "Content-Type: application/x-ndjson", answer: "{\"KEY\":\"NAME\"}\n{\"KEY\":[\"NAME\"]}\n"},
	{line: "GET /a", answerHeader: "Content-Type: text/csv", answer: "KEY,total\nNAME,1.5\n"},
	{line: "GET /a", answerHeader: "Content-Type: text/tab-separated-values", answer: "NAME\t1.5\nNAME\t2.5\n"},
	{line: "GET /a", answerHeader: asXML, answer: `<a KEY="NAME"><!-- NAME --><KEY>NAME</KEY><b><![CDATA[NAME]]></b><?c NAME?></a>`},
	{line: "GET /a", answerHeader: asXML, answer: `<a><KEY>NAME & co</KEY>`},
	{line: "GET /a", answerHeader: "Content-Type: text/html; charset=utf-8",
		answer: `<title>NAME</title><p id="NAME" title="NAME" data-x="NAME">Hi NAME<a href="/%NAME"></a><input value="NAME"><script>go("NAME")</script><!-- NAME -->`},
	{line: "GET /a", answerHeader: "Content-Type: text/plain; charset=utf-8", answer: "Dear NAME,\nKEY: NAME\n"},
	{line: "POST /a", header: asForm, body: "%KEY=%NAME&owedBy[%NAME]=1"},
	{line: "POST /a", header: asMultipart, body: "--cut\r\nContent-Disposition: form-data; name=\"KEY\"\r\n\r\nNAME\r\n--cut--\r\n"},
	{line: "POST /graphql", header: asJSON, body: `{"query":"{ find(by: \"NAME\") { id } }"}`, answer: `{"data":null,"errors":[{"message":"no NAME"}]}`},
}

var (
	// No word of darkfork's output starts as these do.
	nameWords = []string{`Zq[g-z]{5}`, `Åq[g-zéøü]{5}`, `Ж[а-я]{5}`, `Ψ[α-ω]{5}`, `[山田川木林森]{3}`, `[김이박최정]{3}`, `[ب-غ]{5}`, `[א-ת]{5}`, `[क-न]{5}`, `[ก-ฮ]{5}`}
	fieldName = rapid.StringMatching(`[k-z]{2}[jqz][a-z]{2,4}(?:_[k-z]{2}[jqz]|[K-Z][k-z]{2}[jqz])?`)
)

// casesWithNames fills each place with a name in each script. It returns the names' words too.
func casesWithNames() (cases []personalCase, words []string) {
	for _, script := range nameWords {
		for _, p := range namePlaces {
			seed := len(cases)
			name := rapid.SliceOfN(rapid.StringMatching(script), 1, 2).Example(seed)
			words = append(words, name...)
			full, key := strings.Join(name, " "), fieldName.Example(seed)
			fill := strings.NewReplacer("%NAME", url.PathEscape(full), "%KEY", key, "NAME", full, "KEY", key).Replace
			cases = append(cases, personalCase{"", fill(p.line), fill(p.header), fill(p.body), fill(p.answerHeader), fill(p.answer)})
		}
	}
	return cases, words
}

func TestNoNameInAnyScriptIsStoredOrShown(t *testing.T) {
	t.Parallel()
	cases, words := casesWithNames()
	// The test path agrees, or adds to a name, or fails and quotes the answer.
	serve := func(version string) string {
		return startServer(t, func(w http.ResponseWriter, r *http.Request) {
			n, err := strconv.Atoi(r.Header.Get("X-Case"))
			if err != nil {
				fmt.Fprintf(w, `{"data":%q}`, version)
				return
			}
			p := cases[n]
			if name, value, ok := strings.Cut(p.answerHeader, ": "); ok {
				w.Header().Set(name, value)
			}
			switch {
			case version == "1" || n%3 == 0:
			case n%3 == 1:
				p.answer = strings.NewReplacer(`"}`, ` "}`, "</", "x</", ",\n", "!\n").Replace(p.answer)
			default:
				w.WriteHeader(http.StatusInternalServerError)
				p.answer = fmt.Sprintf(`{"error":%q,"url":%q}`, p.answer, r.RequestURI)
			}
			fmt.Fprint(w, p.answer)
		})
	}
	prod, baseline, test := serve("1"), serve("1"), serve("2")
	config := legsConfig(prod, test) + "control: " + baseline + "\nreads_only: false\ntest_timeout: 2s\nbreaker: {failures: 1000}\n"
	sidecar := startSidecar(t, t.TempDir(), config, canaryToken)
	firehose := newFirehoseFixture(t, firehosetest.Faults{Code: "AccessDeniedException"})
	spooling := firehose.startSidecar(config)
	sendAll := func(to *process) {
		for i, p := range cases {
			method, target, _ := strings.Cut(p.line, " ")
			header := []string{fmt.Sprint("X-Case: ", i), fmt.Sprint("X-Client-Id: C", i%7)}
			if p.header != "" {
				header = append(header, p.header)
			}
			send(t, http.DefaultClient, method, "http://"+to.listen+target, p.body, header...)
		}
	}

	canary := &canaryFixture{t: t, dir: t.TempDir(), env: []string{canaryToken}}
	writeFile(t, filepath.Join(canary.dir, "darkfork.yaml"), fmt.Sprintf("canary: {listen: '127.0.0.1:0', tenants: {shop: "+
		"{proxies: ['http://%s'], prod: '%s', baseline: '%s', canary: '%s', version_from: 'body:data', %s}}}", sidecar.admin, prod, baseline, test, darkSettings))
	orchestrator := canary.startOrchestrator()
	orchestrator.awaitLog("msg=leading")
	wait := canary.run()
	sendAll(sidecar)
	var sending sync.WaitGroup
	sending.Go(func() { sendAll(spooling) })
	wait(1, "FAIL")
	sending.Wait()

	outputs := map[string]string{
		"the metrics":          sidecar.scrape() + spooling.scrape(),
		"the canary's API":     send(t, http.DefaultClient, http.MethodGet, "http://"+orchestrator.listen+"/v1/experiments", ""),
		"the canary's metrics": send(t, http.DefaultClient, http.MethodGet, "http://"+orchestrator.listen+"/metrics", ""),
	}
	for _, p := range []*process{orchestrator, sidecar, spooling} {
		p.stop()
		outputs["the logs"] += p.log.String()
	}
	history := t.TempDir()
	for _, format := range report.Formats() {
		out, err := command(t, "parity", sidecar.lake, "--format", format, "--history", history).CombinedOutput()
		if exitStatus(err) != 1 {
			t.Fatalf("parity: %v\n%s", err, out)
		}
		outputs["the "+format+" report"] = string(out)
	}
	suggestions, _ := command(t, "parity", sidecar.lake, "--suggest").CombinedOutput()
	outputs["the suggestions"], outputs["the history"], outputs["the canary's store"] = string(suggestions), readFiles(history), readFiles(canary.dir)
	outputs["the lake"], outputs["the spool"] = sidecar.lakeText(), firehose.spooled()

	for name, want := range map[string]int{"the lake": len(cases), "the spool": len(cases)} {
		if got := strings.Count(outputs[name], `"kind":"pair"`); got != want {
			t.Errorf("%s has %d pairs of %d", name, got, want)
		}
	}
	for _, name := range []string{"the canary's API", "the history", "the json report"} {
		if !strings.Contains(outputs[name], "GET /a") {
			t.Errorf("%s names no route:\n%s", name, outputs[name])
		}
	}
	for name, text := range outputs {
		for _, word := range words {
			escaped := strconv.QuoteToASCII(word)
			if strings.Contains(text, word) || strings.Contains(text, url.PathEscape(word)) || strings.Contains(text, escaped[1:len(escaped)-1]) {
				t.Errorf("%s has %s", name, word)
			}
		}
	}
}
