package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/internal/timeparse"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/table/internal/job"
)

// A Job is one of a pipeline's jobs, with a prod and a test version.
type Job struct {
	Name string `yaml:"name"`
	// Prod and Test are commands for sh. Each writes its tables into the empty folder
	// $DARKFORK_JOB_OUTPUT, and also gets $DARKFORK_JOB_INPUT, $DARKFORK_JOB_START and $DARKFORK_JOB_LEG.
	Prod string `yaml:"prod"`
	Test string `yaml:"test"`
	// Input and Start are passed to both commands unchanged. If Start is a date or an instant, it is also the
	// default start of a stream's window.
	Input string `yaml:"input"`
	Start string `yaml:"start"`
	// Tables are what the commands write. Their Prod and Test are paths within the output folder. By default a
	// single table is the whole folder, and each of several is the file or folder with its name.
	Tables []Table `yaml:"tables"`

	// Tags are the features that the job exercises. Options.Budget chooses jobs by them.
	Tags []string `yaml:"tags"`
	// Disabled, unless empty, is the reason to skip the job, such as that it is not deterministic.
	Disabled string `yaml:"disabled"`
	// Timeout limits each attempt. Zero means an hour.
	Timeout time.Duration `yaml:"timeout"`
	// Retries is how many times a command that dies is run again. Nil means twice.
	Retries *int `yaml:"retries"`
	// LogErrors are regular expressions. A line of the test command's output that matches one,
	// and none of LogIgnore, fails the job.
	LogErrors []string `yaml:"log_errors"`
	LogIgnore []string `yaml:"log_ignore"`
}

const (
	defaultJobTimeout = time.Hour
	defaultRetries    = 2
)

// Validate checks the job's settings, without running it.
func (j Job) Validate() error {
	switch {
	case j.Name == "":
		return errors.New("a job needs a name")
	case j.Prod == "" || j.Test == "":
		return errors.New("a job needs two commands: prod and test")
	case len(j.Tables) == 0:
		return errors.New("a job needs tables: list what it writes, each with its key")
	case slices.Contains([]string{"true", "false", "yes", "no"}, strings.ToLower(j.Disabled)):
		return errors.New("disabled: give the reason, or leave it out")
	case j.Retries != nil && *j.Retries < 0 || j.Timeout < 0:
		return errors.New("retries and timeout cannot be negative")
	}
	for i, t := range j.Tables {
		if len(j.Tables) > 1 && (t.Name == "" || slices.ContainsFunc(j.Tables[:i], func(other Table) bool { return other.Name == t.Name })) {
			return fmt.Errorf("table %d of the job needs a name of its own", i+1)
		}
		if err := t.Validate(); err != nil {
			return err
		}
		if prod, test := j.tablePaths(t); !filepath.IsLocal(prod) || !filepath.IsLocal(test) || strings.Contains(prod+test, "://") {
			return errors.New("a job's table must lie within its output folder: give a path such as clicks/*.parquet")
		}
	}
	_, errorsErr := matchAny("log_errors", j.LogErrors)
	_, ignoreErr := matchAny("log_ignore", j.LogIgnore)
	return cmp.Or(errorsErr, ignoreErr)
}

// tablePaths returns the paths of t within the two output folders.
func (j Job) tablePaths(t Table) (prod, test string) {
	defaultPath := t.Name
	if len(j.Tables) == 1 {
		defaultPath = "."
	}
	return cmp.Or(t.Prod, defaultPath), cmp.Or(t.Test, t.Prod, defaultPath)
}

// matchAny returns a function that reports whether a line matches any of the patterns. key names the setting in an
// error.
func matchAny(key string, patterns []string) (func(string) bool, error) {
	var list []*regexp.Regexp
	for _, pattern := range patterns {
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		list = append(list, re)
	}
	return func(line string) bool {
		return slices.ContainsFunc(list, func(re *regexp.Regexp) bool { return re.MatchString(line) })
	}, nil
}

// RunJobs runs the two commands of each of a suite's jobs, and judges what they wrote. Commands run one at a time,
// so that their run times are comparable. A job whose command keeps dying is inconclusive.
func RunJobs(ctx context.Context, s Suite, o Options) (*parity.Tables, error) {
	if len(s.Jobs) == 0 {
		return nil, errors.New("the suite has no jobs")
	}
	if o.Budget < 0 {
		return nil, errors.New("budget: it must be above zero")
	}
	if err := s.withDefaults(Table{Key: []string{""}}).Validate(); err != nil {
		return nil, err
	}
	for i, j := range s.Jobs {
		if err := j.Validate(); err != nil {
			return nil, fmt.Errorf("job %d: %w", i+1, err)
		}
		if slices.ContainsFunc(s.Jobs[:i], func(other Job) bool { return other.Name == j.Name }) {
			return nil, fmt.Errorf("two jobs are named %s", j.Name)
		}
	}
	return withRun(ctx, o, func(r *run) error {
		r.result.Jobs = []parity.Job{}
		jobs, err := r.chooseJobs(s.Jobs)
		for i := 0; i < len(jobs) && err == nil; i++ {
			err = r.runJob(ctx, s, jobs[i])
		}
		return err
	})
}

func (r *run) chooseJobs(all []Job) (chosen []Job, err error) {
	if all, err = selectOnly(r, all, func(j Job) string { return j.Name }); err != nil {
		return nil, err
	}
	var tags [][]string
	for _, j := range all {
		if j.Disabled != "" {
			r.result.Skipped = append(r.result.Skipped, parity.Skipped{Name: j.Name, Reason: "disabled: " + j.Disabled})
		} else {
			chosen, tags = append(chosen, j), append(tags, j.Tags)
		}
	}
	if r.Budget == 0 {
		return chosen, nil
	}
	picks, covered, total := job.Pick(tags, r.Budget)
	r.result.Tags = &parity.Tags{Covered: covered, Total: total}
	enabled := chosen
	chosen = nil
	for i, j := range enabled {
		if slices.Contains(picks, i) {
			chosen = append(chosen, j)
		} else {
			r.recordSkipped(j.Name, "over the budget")
		}
	}
	return chosen, nil
}

func (r *run) runJob(ctx context.Context, s Suite, j Job) (err error) {
	dir, err := os.MkdirTemp(r.TempDir, "darkfork-job-")
	if err == nil {
		dir, err = filepath.Abs(dir) // a command may change its working folder
	}
	if err != nil {
		return fmt.Errorf("cannot make a temporary folder: %w", err)
	}
	result := parity.Job{Name: j.Name}
	defer func() {
		if r.Keep && result.Verdict != parity.Pass {
			r.Logger.Info("kept the job's output and logs, which are not redacted", "job", j.Name, "folder", dir)
		} else {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()
	parts, err := r.runCommands(ctx, j, dir, &result)
	if err != nil {
		return fmt.Errorf("job %s: %w", j.Name, err)
	}
	if !slices.ContainsFunc(parts, func(f finding) bool { return f.verdict == parity.Inconclusive }) {
		for _, t := range j.Tables {
			table, _ := r.judgeTable(ctx, j.resolveTable(s.withDefaults(t), dir), true) // the error is in the result
			table.Job = j.Name
			r.result.Tables = append(r.result.Tables, trimJobFolder(table, dir))
			reason := r.result.Tables[len(r.result.Tables)-1].Reason
			if len(j.Tables) > 1 {
				reason = t.Name + ": " + reason
			}
			parts = append(parts, finding{table.Verdict, reason})
		}
	}
	verdict, reasons := worstVerdict(parts)
	result.Verdict, result.Reason = verdict, strings.Join(reasons, "; ")
	r.result.Jobs = append(r.result.Jobs, result)
	return ctx.Err()
}

// resolveTable returns t with its name, and its locations in the job's folder dir.
func (j Job) resolveTable(t Table, dir string) Table {
	prod, test := j.tablePaths(t)
	t.Prod, t.Test = filepath.Join(dir, "prod", prod), filepath.Join(dir, "test", test)
	t.finished = true
	t.Name = j.Name + "/" + t.Name
	if len(j.Tables) == 1 {
		t.Name = j.Name
	}
	if _, err := timeparse.Parse(j.Start); t.Stream != nil && err == nil && strings.Contains(j.Start, "-") {
		stream := *t.Stream
		stream.Start = cmp.Or(stream.Start, j.Start)
		t.Stream = &stream
	}
	return t
}

// trimJobFolder makes the paths in a result relative to the job's folder, whose name is random and which is about
// to be deleted.
func trimJobFolder(t parity.Table, dir string) parity.Table {
	texts := []*string{&t.Reason, &t.Error, &t.Prod.Location, &t.Test.Location}
	for i := range t.Checks {
		texts = append(texts, &t.Checks[i].Reason)
	}
	for i := range t.Warnings {
		texts = append(texts, &t.Warnings[i])
	}
	for _, text := range texts {
		*text = strings.ReplaceAll(*text, dir+string(filepath.Separator), "")
	}
	return t
}

// runCommands runs the prod command and then the test command, with retries. It returns an inconclusive finding if
// one of them never succeeded, and a failing one if the test command logged errors.
func (r *run) runCommands(ctx context.Context, j Job, dir string, result *parity.Job) ([]finding, error) {
	isError, _ := matchAny("", j.LogErrors)
	isIgnored, _ := matchAny("", j.LogIgnore)
	var outcome job.Outcome
	for i, leg := range []*parity.JobLeg{&result.Prod, &result.Test} {
		name := []string{"prod", "test"}[i]
		c := job.Command{
			Script: []string{j.Prod, j.Test}[i], Output: filepath.Join(dir, name), Timeout: cmp.Or(j.Timeout, defaultJobTimeout),
			Env:     []string{"DARKFORK_JOB_LEG=" + name, "DARKFORK_JOB_INPUT=" + j.Input, "DARKFORK_JOB_START=" + j.Start},
			IsError: isError, IsIgnored: isIgnored,
		}
		for leg.Attempts == 0 || outcome.Death != "" && leg.Attempts <= *cmp.Or(j.Retries, new(defaultRetries)) {
			leg.Attempts++
			r.Logger.Info("running", "job", j.Name, "leg", name, "attempt", leg.Attempts)
			var err error
			if outcome, err = c.Run(ctx); err != nil {
				return nil, err
			}
			leg.Seconds = outcome.Duration.Round(time.Millisecond).Seconds()
			if outcome.Death != "" {
				leg.Deaths = append(leg.Deaths, strings.TrimSuffix(outcome.Death+": "+r.redactLogLine(j.Name, name, outcome.LastLine), ": "))
			}
		}
		died := fmt.Sprintf("the %s command died in %d of %s", name, len(leg.Deaths), phrase.Count(leg.Attempts, "attempt"))
		if len(leg.Deaths) > 1 || outcome.Death != "" {
			r.result.Infrastructure = append(r.result.Infrastructure, fmt.Sprintf("%s: %s (%s)", j.Name, died, leg.Deaths[len(leg.Deaths)-1]))
		}
		if outcome.Death != "" {
			return []finding{{parity.Inconclusive, died + ", so no data was compared"}}, nil
		}
	}
	result.LogErrors, result.LogIgnored = outcome.Errors, outcome.Ignored
	if outcome.Errors == 0 {
		return nil, nil
	}
	for _, line := range outcome.ErrorLines {
		result.LogLines = append(result.LogLines, r.redactLogLine(j.Name, "test", line))
	}
	return []finding{fail("the test command logged %s", phrase.Count(outcome.Errors, "error line"))}, nil
}
