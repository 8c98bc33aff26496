package report_test

import (
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/redact"
)

// singleTableResult has something in each part of a table's report.
func singleTableResult() *parity.Tables {
	start := time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)
	example := func(id, prod, test string) parity.RowExample {
		return parity.RowExample{Key: []byte(`{"id":` + id + `}`), Values: values(prod, test)}
	}
	cost, page := parity.Cell{Column: "cost", Values: values("1", `"n/a"`), Differs: true}, parity.Cell{Column: "page", Values: values(`"/catalogue/spring/garden/sheds"`, `"/catalogue/spring/garden/sheds"`)}
	seconds := parity.Cell{Column: "seconds", Values: values("4.5", "4.25"), Tolerated: true}
	const reason = "3 of 1,200 keys (0.25%) do not match; the threshold is 0.1%"
	return &parity.Tables{V: 1, Verdict: parity.Fail, Reason: "clicks: " + reason, Tables: []parity.Table{{
		Name: "clicks", Verdict: parity.Fail, Reason: reason, Threshold: 0.001,
		KeyCounts: &parity.KeyCounts{Keys: 1200, Matching: 1197, Tolerated: 13, Different: 2, OnlyProd: 1, Delta: 0.0025},
		Prod: parity.TableSide{Location: "old/clicks", Rows: 5000, Selected: 1200, Unmatched: []parity.RowExample{example("7", `{"page":"/","cost":1}`, "")},
			UnmatchedRows: []parity.WholeRow{{Key: []byte(`{"id":7}`), Columns: 2, Cells: []parity.Cell{{Column: "page", Values: values(`"/"`, "")}, {Column: "cost", Values: values("1", "")}}}}},
		Test: parity.TableSide{Location: "s3://lake/clicks", Rows: 4990, Selected: 1199, Late: 4},
		Key:  []string{"id"}, Excluded: []string{"written"}, Where: `region == "EU"`,
		Window: &parity.Window{Start: start, End: start.Add(30 * time.Minute), SoftCutoff: start.Add(31 * time.Minute), HardCutoff: start.Add(46 * time.Minute)},
		Checks: []parity.Check{{Name: "exists", Verdict: parity.Pass}, {Name: "content", Verdict: parity.Fail, Reason: reason}},
		Schema: []parity.SchemaChange{{Column: "cost", Change: "type", Prod: "int32", Test: "text"}},
		Columns: []parity.ColumnDiff{
			{Name: "cost", Type: "number", Rows: 2, Examples: []parity.RowExample{example("1", "1", `"n/a"`), example("2", "2", "null")}},
			{Name: "page", Type: "text", Rows: 1, Examples: []parity.RowExample{example("2", `"/catalogue/spring/garden/chairs"`, `"/catalogue/spring/garden/tables"`)}},
		},
		Tolerances: []parity.Tolerance{
			{Column: "seconds", Amount: "10%", Rows: 14, Largest: []parity.RowExample{example("1", "4.5", "4.25"), example("9", "30", "30.1")}},
			{Column: "shown_at", Amount: "5s"},
		},
		Types: map[string]string{"cost": "number"}, Nulls: []string{"NULL"},
		DifferentRows: []parity.WholeRow{{Key: []byte(`{"id":1}`), Columns: 4, Cells: []parity.Cell{page, cost, seconds}}},
		Warnings:      []string{"test has 1 differing cell in cost that cannot be read as a number"},
	}}}
}

// jobsResult is a partial run of jobs.
func jobsResult() *parity.Tables {
	r := singleTableResult()
	r.Reason, r.Partial, r.Tags = "2 of 4 jobs fail: clicks, visits (a partial run: 1 job skipped)", true, &parity.Tags{Covered: 5, Total: 6}
	checks := []parity.Check{{Name: "exists", Verdict: parity.Pass}, {Name: "schema", Verdict: parity.Pass}}
	r.Tables = append(r.Tables,
		parity.Table{Name: "visits", Job: "visits", Verdict: parity.Fail, Reason: "test has 1 duplicate key, so rows cannot be matched", Key: []string{"day", "shop"}, Checks: checks,
			Prod: parity.TableSide{Location: "prod", Rows: 8},
			Test: parity.TableSide{Location: "test", Rows: 9, DuplicateKeys: 1, Duplicates: []parity.RowExample{{Key: []byte(`{"day":"2026-12-25","shop":null}`), Rows: 2}}}},
		parity.Table{Name: "shops", Job: "shops", Verdict: parity.Pass, Reason: "all 3 keys match", Key: []string{"id"}, Excluded: []string{"written"}, Checks: checks, KeyCounts: &parity.KeyCounts{Keys: 3, Matching: 3},
			Prod: parity.TableSide{Location: "prod", Rows: 3, Selected: 3}, Test: parity.TableSide{Location: "test", Rows: 3, Selected: 3}})
	ran := parity.JobLeg{Attempts: 1, Seconds: 1.5}
	r.Jobs = []parity.Job{
		{Name: "clicks", Verdict: parity.Fail, Reason: "the test command logged 1 error line", Prod: ran, Test: ran, LogErrors: 1, LogLines: []string{"ERROR no cost"}},
		{Name: "visits", Verdict: parity.Fail, Reason: r.Tables[1].Reason, Prod: ran, Test: ran},
		{Name: "shops", Verdict: parity.Pass, Reason: r.Tables[2].Reason, Prod: ran, Test: ran, LogIgnored: 2},
		{Name: "stock", Verdict: parity.Inconclusive, Reason: "the prod command died in 2 of 2 attempts, so no data was compared",
			Prod: parity.JobLeg{Attempts: 2, Seconds: 0.25, Deaths: []string{"exit status 1", "signal: killed"}}},
	}
	r.Skipped = []parity.Skipped{{Name: "ranking", Reason: "disabled: it samples at random"}}
	r.Infrastructure = []string{"stock: the prod command died in 2 of 2 attempts (signal: killed)"}
	return r
}

func TestATableReportSaysHowHiddenCellsDifferAndOnceHowToReadThem(t *testing.T) {
	hidden, revealed := jobsResult(), jobsResult()
	revealed.Revealed = true
	cells := values(`"[text:0123456789abcdef]"`, `"[text:fedcba9876543210]"`)
	cells.How = redact.Cut
	hidden.Tables[0].Columns[1].Examples[0].Values = cells
	hidden.Tables[1].Test.Duplicates[0].Key = []byte(`{"day":"[date:0123456789abcdef]"}`)
	hidden.Jobs[0].LogLines = []string{"[text:0123456789abcdef]"}
	for _, format := range []string{"text", "markdown", "html", "junit"} {
		for r, want := range map[*parity.Tables]map[string]int{
			hidden:       {"one is cut short": 1, "redact.readable": 2, "job_log": 1, "--reveal": 2, "personal data": 0},
			revealed:     {"personal data": 1, "--reveal": 0},
			jobsResult(): {"personal data": 0, "--reveal": 0, "idden difference": 0},
		} {
			got := render(t, format, r)
			for text, times := range want {
				if strings.Count(got, text) != times {
					t.Errorf("%s does not have %q %d times:\n%s", format, text, times, got)
				}
			}
		}
	}
}
