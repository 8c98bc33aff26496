package table_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
	"github.com/darkfork/darkfork/parity/table"
)

// forgiven summarizes each tolerance: how many rows it forgave, and their keys, largest first.
func forgiven(r parity.Table) string {
	var parts []string
	for _, t := range r.Tolerances {
		text := fmt.Sprint(t.Column, "=", t.Rows)
		for _, e := range t.Largest {
			text += " " + strings.Trim(string(e.Key), `{"id:}`)
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ", ")
}

func inEveryFormat(r *parity.Tables) map[string]string {
	reports := map[string]string{}
	for _, format := range report.Formats() {
		var b strings.Builder
		must(0, report.WriteTables(&b, format, r))
		reports[format] = b.String()
	}
	return reports
}

func TestWhatEachToleranceForgave(t *testing.T) {
	t.Parallel()
	testWhatEachToleranceForgave(t, options(t))
}

func testWhatEachToleranceForgave(t *testing.T, o table.Options) {
	const prod = `FROM (VALUES
		(1, 179.91, 1000.0::DOUBLE, TIMESTAMPTZ '2026-03-01 10:00:00Z', 1, 9007199254740992),
		(2, 5.00, 1, '2026-03-01 10:00:00Z', 1, 9007199254740992),
		(3, 7.50, 0, '2026-03-01 10:00:00Z', 1, 0),
		(4, 1.00, NULL, '2026-03-01 10:00:00Z', 1, 0),
		(5, 1.00, 1, '2026-03-01 10:00:00Z', 1, 0)) t(id, total, rate, seen, fee, big)`
	const test = "id,total,rate,seen,fee,big\n" +
		"1,-179.91,1010,2026-03-01T10:00:01Z,1,9007199254740993\n" +
		"2,5.01,1.05,2026-03-01T09:59:57Z,1,9007199254740992\n" +
		"3,7.5,0.0,2026-03-01T11:00:00+01:00,1.0,0\n" + // only written in another way
		"4,900,,2026-03-01T10:00:02Z,1,0\n" // differs, and is forgiven in another column
	o.Redactor = redactorThatOpens("id")
	r := must(diff(t, prod, test, table.Table{Tolerance: map[string]string{"TOTAL": "500", "rate": "10%", "seen": "5s", "fee": "1", "big": "1"}}, o))
	expect(t, forgiven(r), "TOTAL=2 1 2, big=1 1, fee=0, rate=2 2 1, seen=3 2 4 1")
	expect(t, fmt.Sprint(outcome(r, nil), " tolerated=", r.Tolerated), "fail matching=3 different=1 prod=1 tolerated=2")
	var marks []string
	for _, c := range r.DifferentRows[0].Cells {
		marks = append(marks, fmt.Sprint(c.Column, " ", c.Differs, " ", c.Tolerated))
	}
	expect(t, strings.Join(marks, ", "), "total true false, rate false false, seen false true, fee false false, big false false")
}

func TestAPassWithinAToleranceIsNotAPlainMatch(t *testing.T) {
	t.Parallel()
	orders := table.Table{Name: "orders", Key: []string{"id"}, Tolerance: map[string]string{"total": "500", "fee": "0.25"},
		Prod: saveTable(t, "prod", "id,total,fee\n1,179.91,1\n2,5,1\n3,6,1\n"), Test: saveTable(t, "test", "id,total,fee\n1,-179.91,1\n2,5,1\n3,6,1\n")}
	lax := orders
	lax.Name, lax.Tolerance, lax.Threshold = "lax", nil, "50%"
	r := must(table.Run(t.Context(), table.Suite{Tables: []table.Table{orders, lax}}, options(t)))
	expect(t, r.Reason, "all 2 tables pass, but a tolerance forgave 1 key and a threshold forgave 1 key")
	expect(t, r.Tables[0].Reason, "1 of 3 keys matches only within the tolerance of 500 on total, and 2 without one")
	for format, text := range inEveryFormat(r) {
		wanted := []string{"-179.91", "may differ by up to 500, which forgave 1 row", "may differ by up to 0.25, which forgave no rows"}
		if format == "json" {
			wanted = []string{"-179.91", `"amount":"500","rows":1`, `"amount":"0.25","rows":0`}
		}
		for _, want := range wanted {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q:\n%s", format, want, text)
			}
		}
	}
}

func TestAStreamPrefersAnExactMatchToAToleratedOne(t *testing.T) {
	t.Parallel()
	testStreamPrefersAnExactMatch(t, options(t))
}

func testStreamPrefersAnExactMatch(t *testing.T, o table.Options) {
	const header, past = "id,total,at,written\n", "9,0,2026-03-01T11:00:00Z,2026-03-01T11:00:00Z\n"
	row := func(id, total, written string) string {
		return id + "," + total + ",2026-03-01T10:00:00Z,2026-03-01T" + written + ":00Z\n"
	}
	o.Redactor = redactorThatOpens("id")
	r := must(diff(t, header+row("1", "5", "10:01")+row("2", "5", "10:01")+past,
		header+row("1", "5.5", "11:01")+row("1", "5", "11:02")+row("2", "5.5", "10:01")+past,
		table.Table{Tolerance: map[string]string{"total": "1"}, Stream: &table.Stream{EventTime: "at", WriteTime: "written"}}, o))
	expect(t, fmt.Sprint(outcome(r, nil), " ", forgiven(r)), "pass matching=2 total=1 2")
}
