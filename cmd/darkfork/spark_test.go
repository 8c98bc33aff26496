//go:build unix && spark

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/awstest"
	"github.com/darkfork/darkfork/internal/s3test"
)

// runDemo runs the demo in a new folder.
func runDemo(t *testing.T) (dir string) {
	cmd := command(t, "demo")
	cmd.Dir = t.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return cmd.Dir
}

func sparkSubmit(t *testing.T, dir, master string, env []string, args ...string) (code int, stdout, log string) {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "spark-submit", append([]string{
		"--master", master, "--conf", "spark.ui.enabled=false", "--conf", "spark.sql.shuffle.partitions=5",
	}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, &stderr, 10*time.Second
	cmd.Env = append(append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "GORACE=atexit_sleep_ms=0"), env...)
	out, err := cmd.Output()
	return exitStatus(err), string(out), fmt.Sprint(stderr.String(), err)
}

// deliverLikeFirehose stores lines as Firehose may: some twice, some in parts, some gzipped.
func deliverLikeFirehose(s3 *s3test.Server, lines string) {
	var objects [7]bytes.Buffer
	n := 0
	for line := range strings.Lines(lines) {
		n++
		object, next := &objects[n%len(objects)], &objects[(n+1)%len(objects)]
		if n%30 == 0 {
			next.WriteString(line)
		}
		if n%11 != 0 {
			object.WriteString(line)
			continue
		}
		of, half := gjson.GetMany(line, "id", "time", "pair"), strings.IndexByte(line, ',')
		const part = `{"v":1,"kind":"part","id":"%s.%d","time":%q,"of":%[1]q,"pair":%[4]q,"index":%[2]d,"count":2,"data":%[5]s}` + "\n"
		fmt.Fprintf(next, part, of[0].Str, 0, of[1].Str, of[2].Str, gjson.AppendJSONString(nil, line[:half]))
		fmt.Fprintf(object, part, of[0].Str, 1, of[1].Str, of[2].Str, gjson.AppendJSONString(nil, line[half:]))
	}
	objects[0].WriteString(`{"v":1,"kind":"pa`)
	for i, object := range objects {
		if i%2 == 1 {
			var zipped bytes.Buffer
			w := gzip.NewWriter(&zipped)
			must(object.WriteTo(w))
			w.Close()
			object = zipped
		}
		s3.Put(fmt.Sprint("s3://b/lake/", i), object.String())
	}
}

func TestSparkGivesTheReportOfOneMachine(t *testing.T) {
	dir, s3 := runDemo(t), s3test.Start(t, "b")
	deliverLikeFirehose(s3, readFiles(dir+"/darkfork-demo/lake"))
	job := must(filepath.Abs("../../deploy/spark/parity.py"))
	args := []string{"s3://b/lake/", "--run", "week-5", "--config", dir + "/darkfork-demo/demo.yaml"}

	// The job renames the binary, and the test binary acts as darkfork only under that name, so
	// build a real one.
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", dir+"/bin/darkfork", ".").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	env := append(awstest.Env(s3.URL), "PATH="+dir+"/bin:"+os.Getenv("PATH"))

	local := command(t, append([]string{"parity", "--format", "json"}, args...)...)
	local.Dir, local.Env = dir, awstest.Env(s3.URL)
	want, _ := local.Output()
	if got := gjson.GetBytes(want, "[pairs.total,pairs.unreadable,causes.0.likely_cause.service]").Raw; got != `[1000,1,"pricing"]` || gjson.GetBytes(want, "pairs.duplicate").Int() == 0 {
		t.Fatalf("the lake should have duplicates, damage and calls that explain a cause: %s", got)
	}

	code, out, log := sparkSubmit(t, dir, "local-cluster[2,1,2048]", env, append([]string{job, "--output", "json=s3://b/report.json"}, args...)...)
	if got, _ := s3.Get("s3://b/report.json"); code != 1 || got != string(want) {
		t.Fatalf("exit status %d, and a report of %d bytes where one machine's has %d:\n%s\n%s", code, len(got), len(want), out, log)
	}
	if !strings.Contains(log, "(executor 0)") || !strings.Contains(log, "(executor 1)") {
		t.Errorf("not both executors finished a task:\n%s", log)
	}

	// A job that breaks must not exit with a verdict.
	deny(s3, "lake/3")
	if code, out, _ := sparkSubmit(t, dir, "local[1]", env, append([]string{job}, args...)...); code != 2 || !strings.Contains(out, "s3://b/lake/3") {
		t.Errorf("exit status %d: %s", code, out)
	}
}

func TestSparkRunsTheNotebookAndAthenasView(t *testing.T) {
	dir := runDemo(t)
	report := command(t, "parity", "darkfork-demo/lake", "--output", "json=darkfork-demo/report.json")
	report.Dir = dir
	if exitStatus(report.Run()) != 1 {
		t.Fatal("the demo's run should fail")
	}
	figures := gjson.GetMany(string(must(os.ReadFile(dir+"/darkfork-demo/report.json"))), "causes.#", "clients.fail")
	pairs := strings.Count(readFiles(dir+"/darkfork-demo/lake"), `"kind":"pair"`)
	want := fmt.Sprintf("notebook: %s %d %s\nathena: [(200, 500)]\n", figures[0].Raw, pairs, figures[1].Raw)

	code, out, log := sparkSubmit(t, dir, "local[2]", nil, must(filepath.Abs("testdata/explore.py")), must(filepath.Abs("../../deploy/spark")))
	if code != 0 || !strings.HasSuffix(out, want) {
		t.Errorf("exit status %d, want it to end with %q:\n%s\n%s", code, want, out, log)
	}
}
