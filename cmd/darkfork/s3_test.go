package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/awstest"
	"github.com/darkfork/darkfork/internal/s3test"
)

// lakeInS3 returns a fake S3 whose lake has a client that failed a week ago and passes now.
func lakeInS3(t *testing.T) *s3test.Server {
	const pair = `{"v":1,"kind":"pair","id":%[1]q,"time":"2026-12-%[1]sT10:00:00Z","client":"a","prod":{"status":200,"json":1},"test":{"status":200,"json":%d}}`
	s3 := s3test.Start(t, "b")
	s3.Put("s3://b/lake/2026/12/18/10/a", fmt.Sprintf(pair, "18", 2))
	s3.Put("s3://b/lake/2026/12/25/10/a", fmt.Sprintf(pair, "25", 1))
	return s3
}

// parityOnS3 runs darkfork parity, and checks its exit code and its error, which must be one line.
func parityOnS3(t *testing.T, s3 *s3test.Server, code int, wantErr string, args ...string) (stdout string) {
	t.Helper()
	cmd := command(t, append([]string{"parity"}, args...)...)
	var stderr strings.Builder
	cmd.Env, cmd.Dir, cmd.Stderr = append(cmd.Env, awstest.Env(s3.URL)...), t.TempDir(), &stderr
	out, err := cmd.Output()
	if output := stderr.String(); exitStatus(err) != code || !strings.Contains(output, wantErr) || code == 2 && strings.Count(output, "\n") != 1 {
		t.Errorf("%v: exit status %d, want %d and %q: %s", args, exitStatus(err), code, wantErr, output)
	}
	return string(out)
}

func deny(s3 *s3test.Server, key string) {
	s3.Inject(func(c s3test.Call) s3test.Fault {
		if c.Key == key {
			return s3test.Refuse(http.StatusForbidden, "AccessDenied")
		}
		return nil
	})
}

func TestScoresS3AndReportsToIt(t *testing.T) {
	t.Parallel()
	s3 := lakeInS3(t)
	out := parityOnS3(t, s3, 1, "", "s3://b/lake", "--run", "2026-W51", "--format", "json", "--output", "json=s3://b/out/r.json", "--output", "html=s3://b/out/r.html")
	json, _ := s3.Get("s3://b/out/r.json")
	html, _ := s3.Get("s3://b/out/r.html")
	if gjson.Get(out, "clients.fail").Int() != 1 || json != out || !strings.Contains(html, "</html>") {
		t.Errorf("printed %s, and stored %s and %.40q", out, json, html)
	}
	parityOnS3(t, s3, 3, "", "s3://b/nothing")
	parityOnS3(t, s3, 2, "there is no bucket named absent", "s3://absent/lake")
	parityOnS3(t, s3, 2, `cannot start with "gs://"`, "gs://b/lake")
}

func TestAHistoryInS3OutlastsItsPairs(t *testing.T) {
	t.Parallel()
	s3 := lakeInS3(t)
	parityOnS3(t, s3, 1, "", "s3://b/lake/2026/12/18", "--history", "s3://b/history")
	out := parityOnS3(t, s3, 0, "", "s3://b/lake/2026/12/25", "--history", "s3://b/history/", "--format", "json")
	if got, want := gjson.Get(out, `[trend.#.pass_rate,results.0.change]`).Raw, `[[0,1],"newly fixed"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	parityOnS3(t, s3, 2, "it lies in the lake", "s3://b", "--history", "s3://b/history")
	parityOnS3(t, s3, 2, "--history: ", "s3://b/lake", "--history", "s3://absent/history")
}

func TestUnreadableObjectLeavesNoReport(t *testing.T) {
	t.Parallel()
	s3 := lakeInS3(t)
	deny(s3, "lake/2026/12/18/10/a")
	out := parityOnS3(t, s3, 2, "read s3://b/lake/2026/12/18/10/a: access denied", "s3://b/lake", "--output", "html=s3://b/r.html")
	if out != "" || len(s3.Calls("PUT")) > 0 {
		t.Errorf("reported all the same: %s", out)
	}
	parityOnS3(t, s3, 0, "", "s3://b/lake", "--since", "2026-12-25") // the denied object is out of range
}

func TestFailedOutputSparesTheOthers(t *testing.T) {
	t.Parallel()
	s3 := lakeInS3(t)
	deny(s3, "b.html")
	out := parityOnS3(t, s3, 2, "cannot write the html report: write s3://b/b.html: access denied: allow s3:PutObject",
		"s3://b/lake", "--output", "json=s3://b/a.json", "--output", "html=s3://b/b.html", "--output", "json=s3://b/c.json")
	_, before := s3.Get("s3://b/a.json")
	_, after := s3.Get("s3://b/c.json")
	if !before || !after || !strings.HasPrefix(out, "PASS") {
		t.Errorf("stored %v and %v, and printed %q", before, after, out)
	}
}

func TestMalformedOutputIsRefusedBeforeScoring(t *testing.T) {
	t.Parallel()
	s3 := lakeInS3(t)
	for _, location := range []string{"s3://", "s3://b", "s3://b/reports/", "s3:/b/r.html", "gs://b/r.html"} {
		parityOnS3(t, s3, 2, "--output html: ", "s3://b/lake", "--output", "html="+location)
	}
	if calls := s3.Calls("LIST"); len(calls) > 0 {
		t.Errorf("scored all the same: %v", calls)
	}
}

// If standard output is a log file, replacing that file would lose the rest of the log.
func TestOutputToStandardOutputThatIsAFile(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("there is no /dev/stdout")
	}
	s3 := lakeInS3(t)
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	must(log.WriteString("earlier\n"))
	cmd := command(t, "parity", "s3://b/lake", "--output", "html=/dev/stdout")
	cmd.Env, cmd.Stdout = append(cmd.Env, awstest.Env(s3.URL)...), log
	err := cmd.Run()
	if got := string(must(os.ReadFile(log.Name()))); err != nil || !strings.HasPrefix(got, "earlier\n<") || !strings.Contains(got, "</html>\nPASS") {
		t.Errorf("got %v, and %.60q", err, got)
	}
}
