//go:build unix

package table_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/table"
)

const writeTable = `printf 'id,v\n1,"%s"\n' "$DARKFORK_JOB_INPUT $DARKFORK_JOB_START" > "$DARKFORK_JOB_OUTPUT/part.csv"`

func job(name, test string) table.Job {
	return table.Job{Name: name, Prod: writeTable, Test: test, Input: "in; $(exit 1)", Start: "42", Tables: []table.Table{{Key: []string{"id"}}}}
}

// diesFirst returns a command that dies the first few times that it runs. Each time it leaves a file behind, which
// would cause a duplicate key unless the output folder is cleared.
func diesFirst(t *testing.T, times int) string {
	count := filepath.Join(t.TempDir(), "count")
	return fmt.Sprintf(`echo >> '%s'; if [ $(wc -l < '%[1]s') -le %d ]; then %s; echo lost mara@example.com; kill -9 $$; fi; %s`,
		count, times, strings.Replace(writeTable, "part", "stale", 1), writeTable)
}

func TestJobs(t *testing.T) {
	t.Parallel()
	noisy := job("noisy", `printf '9%%\rERROR for mara@example.com\n'; echo ERROR harmless >/dev/stderr; `+writeTable)
	noisy.LogErrors, noisy.LogIgnore = []string{"^ERROR"}, []string{"harmless"}
	hung := job("hung", "sleep 600")
	hung.Prod = hung.Test
	hung.Timeout = 500 * time.Millisecond
	hung.Retries = new(0)
	two := job("two", "")
	two.Prod = `cd "$DARKFORK_JOB_OUTPUT"; printf 'id\n1\n' > a; [ $DARKFORK_JOB_LEG = test ] || cp a b`
	two.Test = two.Prod
	two.Tables = []table.Table{{Name: "a", Key: []string{"id"}}, {Name: "b", Key: []string{"id"}}}
	off := job("off", "exit 1")
	off.Disabled = "it samples at random"
	o := options(t)
	o.Redactor = redactorThatOpens("job_log")
	r := must(table.RunJobs(t.Context(), table.Suite{Jobs: []table.Job{
		job("same", "echo ERROR; sleep 0.1; "+writeTable), job("other", "DARKFORK_JOB_START=43; "+writeTable), job("silent", "true"),
		job("once", diesFirst(t, 1)), job("twice", diesFirst(t, 2)), job("always", diesFirst(t, 9)), noisy, hung, two, off,
	}}, o))

	var got string
	for _, j := range r.Jobs {
		got += fmt.Sprintf("%s %s %d+%d: %s %v\n", j.Name, j.Verdict, j.Prod.Attempts, j.Test.Attempts, j.Reason, j.LogLines)
	}
	token := "[email:" + redactor.Digits("mara@example.com")[0] + "]"
	expect(t, got, `same pass 1+1: the one key matches []
other fail 1+1: 1 of 1 key (100%) does not match; the threshold is 0% []
silent fail 1+1: the test table has no rows; 1 of 1 key (100%) does not match; the threshold is 0% []
once pass 1+2: the one key matches []
twice pass 1+3: the one key matches []
always inconclusive 1+3: the test command died in 3 of 3 attempts, so no data was compared []
noisy fail 1+1: the test command logged 1 error line [ERROR for `+token+`]
hung inconclusive 1+0: the prod command died in 1 of 1 attempt, so no data was compared []
two fail 1+1: b: the test table is missing: test/b does not exist []
`)
	expect(t, strings.Join(r.Infrastructure, "\n"), `twice: the test command died in 2 of 3 attempts (signal: killed: lost `+token+`)
always: the test command died in 3 of 3 attempts (signal: killed: lost `+token+`)
hung: the prod command died in 1 of 1 attempt (no end within 500ms)`)
	expect(t, fmt.Sprint(r.Reason, r.Skipped), "4 of 9 jobs fail: other, silent, noisy and more (1 job skipped)[{off disabled: it samples at random}]")
	expect(t, fmt.Sprint(r.Jobs[0].LogIgnored, r.Jobs[6].LogIgnored), "0 1")
	if slept, killed := r.Jobs[0].Test.Seconds, r.Jobs[7].Prod.Seconds; slept < 0.1 || killed <= 0 {
		t.Errorf("the run time is %v for the command that slept 0.1 s, and %v for the one that was killed", slept, killed)
	}
}

func TestOnlyTheTerminalGetsALogsWords(t *testing.T) {
	t.Parallel()
	noisy, dying := job("noisy", "echo ERROR for Zofia at mara@example.com; "+writeTable), job("dying", "echo no row for Zofia; exit 3")
	noisy.LogErrors, dying.Retries = []string{"ERROR"}, new(0)
	var log, terminal strings.Builder
	o := options(t)
	o.Logger, o.Terminal = slog.New(slog.NewTextHandler(&log, nil)), slog.New(slog.NewTextHandler(&terminal, nil))
	stored := asJSON(must(table.RunJobs(t.Context(), table.Suite{Jobs: []table.Job{noisy, dying}}, o))) + log.String()
	if strings.Contains(stored, "Zofia") || !strings.Contains(stored, "exit status 3: [text:") {
		t.Errorf("the result and the log are %s", stored)
	}
	if got := terminal.String(); !strings.Contains(got, "ERROR for Zofia at [email:") || !strings.Contains(got, "no row for Zofia") {
		t.Errorf("the terminal got %s", got)
	}
}

func TestAJobLeavesNoProcessBehind(t *testing.T) {
	t.Parallel()
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(0, syscall.Mkfifo(pipe, 0o600))
	closed := make(chan error)
	go func() { _, err := os.ReadFile(pipe); closed <- err }() // the read ends when no process has the pipe open for writing
	s := table.Suite{Jobs: []table.Job{job("a", "exec 3> "+strconv.Quote(pipe)+"; sleep 6000 & "+writeTable)}}
	if r := must(table.RunJobs(t.Context(), s, options(t))); r.Verdict != parity.Pass || <-closed != nil {
		t.Errorf("got %+v", r)
	}
}

func TestABudgetRunsTheJobsThatCoverMost(t *testing.T) {
	t.Parallel()
	var s table.Suite
	for _, tags := range []string{"a b", "b a", "a", "c d", "a b c d e"} {
		j := job(tags, writeTable)
		j.Tags = strings.Fields(tags)
		s.Jobs = append(s.Jobs, j)
	}
	s.Jobs[4].Disabled = "flaky"
	o := options(t)
	o.Budget = 2
	r := must(table.RunJobs(t.Context(), s, o))
	expect(t, fmt.Sprint(r.Jobs[0].Name, ",", r.Jobs[1].Name, *r.Tags, r.Reason), "a b,c d{6 6}all 2 jobs pass (a partial run: 3 jobs skipped)")
}

func TestKeepLeavesOnlyWhatDidNotPass(t *testing.T) {
	t.Parallel()
	o := table.Options{TempDir: t.TempDir(), Keep: true}
	must(table.RunJobs(t.Context(), table.Suite{Jobs: []table.Job{job("same", writeTable), job("other", "echo why")}}, o))
	if logs := must(filepath.Glob(o.TempDir + "/*/test.log")); len(logs) != 1 || string(must(os.ReadFile(logs[0]))) != "why\n" {
		t.Errorf("got %q", logs)
	}
}
