//go:build unix

package main

import (
	"fmt"
	"html"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/shell"
	"github.com/darkfork/darkfork/parity/report"
)

// inShell runs a line in dir, with no variable of darkfork's but those given.
func inShell(t *testing.T, dir, line string, env ...string) (output string, status int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
	cmd.Dir, cmd.Env = dir, append([]string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}, env...)
	out, err := cmd.CombinedOutput()
	return string(out), exitStatus(err)
}

// printedCommands returns the commands of a report that start with these words.
func printedCommands(format, text, start string) []string {
	switch format {
	case "html", "junit":
		text = html.UnescapeString(strings.ReplaceAll(text, "<", "\n"))
		text = strings.ReplaceAll(text, ">darkfork", "\ndarkfork")
	case "csv":
		text = regexp.MustCompile(`(?m)run: (darkfork.*?)",.*$`).ReplaceAllString(text, "\n$1")
	}
	var found []string
	for _, m := range regexp.MustCompile(`(?m)^ *(`+start+` (?:.*\\\n)*.*)$`).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

const (
	awkwardRun = `it's "week" $(touch pwned) \1`
	ada        = "[client:aaaaaaaaaaaaaaaa]"
	// Without any one of the settings below, ada would have other differences or another verdict.
	judgingConfig = "parity: {rules: [{path: $.noise, ignore: true}, {path: $.at, within: 0s}], by: [segment]}\nclients: clients.csv\n" +
		"redact: {key_file: key.txt}\ntest: {url: 'http://127.0.0.1:1', headers: {X-Gate: hush-hush}}\n"
)

// judgingFolder has a lake in which ada fails at 1% and passes at 5%, with a config and its files.
func judgingFolder(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "a b's")
	must(0, os.MkdirAll(filepath.Join(dir, "lake"), 0o700))
	pair := func(id, run string, age time.Duration, client string, total int) string {
		return fmt.Sprintf(`{"v":1,"kind":"pair","id":%q,"time":%q,"run":%q,"client":%q,"route":"GET /p","request":{"method":"GET","url":"/p"},`+
			`"prod":{"status":200,"json":{"total":100,"noise":1,"at":"2026-12-25T10:00:00Z"}},`+
			`"test":{"status":200,"json":{"total":%d,"noise":9,"at":"2026-12-25T11:00:00+01:00"}}}`+"\n",
			id, time.Now().Add(-age).Format(time.RFC3339), run, client, total)
	}
	writeFile(t, filepath.Join(dir, "lake", "a.ndjson"), pair("old", awkwardRun, 72*time.Hour, ada, 900)+
		pair("p1", awkwardRun, 2*time.Hour, ada, 103)+pair("p'2", awkwardRun, 2*time.Hour, ada, 102)+
		pair("p3", awkwardRun, 2*time.Hour, "[client:bbbbbbbbbbbbbbbb]", 100)+pair("p4", "newer", time.Hour, ada, 100))
	writeFile(t, filepath.Join(dir, "darkfork.yaml"), judgingConfig)
	writeFile(t, filepath.Join(dir, "clients.csv"), "id,segment\nC1,retail\n")
	writeFile(t, filepath.Join(dir, "key.txt"), testKey)
	return dir
}

// judged returns what must be the same in a command's result.
func judged(t *testing.T, dir, line string, env ...string) string {
	t.Helper()
	out, status := inShell(t, dir, line+" --format json", env...)
	if !gjson.Valid(out) {
		t.Fatalf("%s: %s", line, out)
	}
	return fmt.Sprint(status, gjson.Get(out, "[verdict,run,threshold,score,min_pass_rate,max_failing_pairs,clients,pairs,rules.#.pairs]").Raw)
}

func TestEveryPrintedCommandGivesTheSameVerdictElsewhere(t *testing.T) {
	t.Parallel()
	dir, elsewhere := judgingFolder(t), t.TempDir()
	judge := "darkfork parity lake --config darkfork.yaml --since 24h --min-pass-rate 90% --history past " + shell.Command("--run", awkwardRun)
	const threshold = "DARKFORK_THRESHOLD=1%"
	want := judged(t, dir, judge, threshold)
	out, _ := inShell(t, dir, judge+" --format json", threshold)

	var commands []string
	for _, subject := range []string{"", "--client " + shell.Quote(ada), "--cause " + gjson.Get(out, "causes.0.id").Str, "--pair p1"} {
		line := judge + " " + subject
		for _, format := range report.Formats() {
			line += fmt.Sprintf(" --output %s=report.%[1]s", format)
		}
		if out, status := inShell(t, dir, line, threshold); status != 1 {
			t.Fatalf("%s ended with %d:\n%s", line, status, out)
		}
		for _, format := range report.Formats() {
			text := string(must(os.ReadFile(filepath.Join(dir, "report."+format))))
			if strings.Contains(text, testKey) || strings.Contains(text, "hush-hush") {
				t.Errorf("%s %s has a secret", format, subject)
			}
			found := printedCommands(format, text, "darkfork parity")
			if _, data, ok := strings.Cut(text, `"commands":`); ok && format == "html" { // the page's script adds the id
				found = append(found, gjson.Get(data, "pair").Str+" p1", gjson.Get(data, "client").Str+" "+shell.Quote(ada))
			}
			if len(found) == 0 && (format == "markdown" || format == "html" || subject != "" && (format == "text" || format == "junit")) {
				t.Errorf("%s %s has no command:\n%s", format, subject, text)
			}
			commands = append(commands, found...)
		}
	}
	slices.Sort(commands)
	for _, line := range slices.Compact(commands) {
		if got := judged(t, elsewhere, line); got != want || !regexp.MustCompile(`--since \d{4}-`).MatchString(line) {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
	if left := must(os.ReadDir(elsewhere)); len(left) > 0 {
		t.Errorf("the commands made %v", left)
	}
}

func TestACommandStandsForSettingsAndLakesThatHaveNoFile(t *testing.T) {
	t.Parallel()
	dir, elsewhere := judgingFolder(t), t.TempDir()
	flags := " --since 24h --threshold 1% --client " + shell.Quote(ada) + " " + shell.Command("--run", awkwardRun)
	want := judged(t, dir, "darkfork parity lake --config darkfork.yaml"+flags)
	for line, env := range map[string][]string{
		"darkfork parity lake": {"DARKFORK_CONFIG_YAML=" + judgingConfig},
		"darkfork parity":      {"DARKFORK_CONFIG=darkfork.yaml", "DARKFORK_LAKE=lake"},
		"cat darkfork.yaml | darkfork parity lake --config /dev/stdin": nil,
		"cat lake/a.ndjson | darkfork parity - --config darkfork.yaml": nil,
		"< lake/a.ndjson darkfork parity - --config darkfork.yaml":     nil,
		"darkfork steps plan lake --config darkfork.yaml" + flags + " > files && head -n 1 files > plan && darkfork steps read < files | LC_ALL=C sort -k2,2 | " +
			"cat plan - | darkfork steps score | cat plan - | darkfork steps merge lake --config darkfork.yaml": nil,
	} {
		out, _ := inShell(t, dir, line+flags, env...)
		printed := printedCommands("text", out, "darkfork parity")
		if len(printed) != 1 || strings.Contains(out, "hush-hush") {
			t.Fatalf("%s printed:\n%s", line, out)
		}
		var lake []string
		if strings.Contains(printed[0], "${LAKE") {
			lake = []string{"LAKE=" + filepath.Join(dir, "lake")}
			if out, status := inShell(t, elsewhere, printed[0]); status == 0 || !strings.Contains(out, "set LAKE to") || !strings.Contains(line, "darkfork parity -") {
				t.Errorf("%s: with no LAKE, %s ended with %d: %s", line, printed[0], status, out)
			}
		}
		if got := judged(t, elsewhere, printed[0], lake...); got != want {
			t.Errorf("%s printed %s\n got %s\nwant %s", line, printed[0], got, want)
		}
	}
}

func TestAFlagThatRestoresADefaultIsPrintedToo(t *testing.T) {
	t.Parallel()
	dir := judgingFolder(t)
	writeFile(t, filepath.Join(dir, "darkfork.yaml"), "parity: {threshold: 1%, rules: [{path: $.noise, ignore: true}, {path: $.at, ignore: true}]}")
	out, status := inShell(t, dir, "darkfork parity lake --config darkfork.yaml --threshold 5% --pair p1")
	if _, again := inShell(t, t.TempDir(), printedCommands("text", out, "darkfork parity")[0]); status != 0 || again != 0 {
		t.Errorf("ended with %d, and then with %d:\n%s", status, again, out)
	}
}

func TestTheCommandsOfAReplayRunElsewhere(t *testing.T) {
	t.Parallel()
	f, elsewhere := newReplayFixture(t, 20), t.TempDir()
	env := append([]string{"DARKFORK_REDACT_KEY=" + testKey}, f.env...)
	stopped, _ := f.interrupt(syscall.SIGTERM, func(logins int64) bool { return logins == 3 }, "--concurrency=1", "--rate", "200")
	f.onLogin.Store(nil)
	again := printedCommands("text", stopped, `\S*darkfork replay`)
	if len(again) != 1 {
		t.Fatal(stopped)
	}
	summary, _ := inShell(t, elsewhere, again[0], env...)
	f.checkContains(summary, "done before this start", "To score it:")

	score := printedCommands("text", summary, "darkfork parity")[0]
	text, status := inShell(t, elsewhere, score)
	f.checkContains(text, "19 pass, 1 fail")
	if left := must(os.ReadDir(elsewhere)); status != 1 || len(left) > 0 {
		t.Errorf("ended with %d, and made %v", status, left)
	}
}

func TestTheCommandForHiddenValuesRunsElsewhere(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	answering := func(status int, body string) string {
		return startServer(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status); fmt.Fprint(w, body) })
	}
	writeFile(t, filepath.Join(dir, "clients.csv"), "id\nC10042\n")
	writeFile(t, filepath.Join(dir, "key.txt"), testKey)
	writeFile(t, filepath.Join(dir, "darkfork.yaml"), legsConfig(answering(200, `{"total":1}`), answering(500, "no table of rates"))+
		"clients: clients.csv\nredact: {key_file: key.txt}\nreplay: {steps: [{request: 'GET /clients/{{client}}'}]}\n")
	inShell(t, dir, "darkfork replay --config darkfork.yaml")
	ticket, _ := inShell(t, dir, "darkfork parity --config darkfork.yaml --threshold 2% --client C10042 --format markdown")
	show := printedCommands("markdown", ticket, "darkfork replay")
	if len(show) != 1 || strings.Contains(ticket, "no table of rates") {
		t.Fatal(ticket)
	}
	if out, status := inShell(t, t.TempDir(), show[0]); status != 1 || !strings.Contains(out, "no table of rates") || !strings.Contains(out, "threshold of 2%") {
		t.Errorf("%s ended with %d:\n%s", show[0], status, out)
	}
}
