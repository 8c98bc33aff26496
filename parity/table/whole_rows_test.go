package table_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity/table"
)

func TestWholeRowsHideWhatIsPersonalAndLeaveOutWhatIsExcluded(t *testing.T) {
	t.Parallel()
	row := func(id, total string) string {
		return id + ",Mara Quill,mara@example.com,1984-02-03,4111111111111111,52.520008,Quillstreet 5,paid,7777.25," + total + "\n"
	}
	const header = "id,name,email,born,card,lat,x,status,salary,total\n"
	spec := table.Table{Key: []string{"id"}, Exclude: []string{"salary"}, Tolerance: map[string]string{"total": "1", "born": "48h"},
		Prod: saveTable(t, "prod", header+row("1", "2.5")+row("2", "1")+row("4", "1")),
		Test: saveTable(t, "test", header+row("1", "250")+row("3", "1")+strings.Replace(row("4", "1.5"), "02-03", "02-04", 1))}
	o := options(t)
	hidden := inEveryFormat(must(table.Diff(t.Context(), spec, o)))
	o.Reveal = true
	for format, revealed := range inEveryFormat(must(table.Diff(t.Context(), spec, o))) {
		for _, personal := range []string{"Mara Quill", "example.com", "1984-02", "41111111", "52.520008", "Quillstreet"} {
			if strings.Contains(hidden[format], personal) || format != "csv" && strings.Count(revealed, personal) < 4 { // both sides of one row, and one of two
				t.Errorf("%s must have %s only if revealed:\n%s\n%s", format, personal, hidden[format], revealed)
			}
		}
		if strings.Contains(hidden[format]+revealed, "7777.25") {
			t.Errorf("%s shows an excluded column", format)
		}
	}
	if text := hidden["text"]; !strings.Contains(text, "×100") || strings.Count(text, `"paid"`) != 4 {
		t.Errorf("got\n%s", text)
	}
}

func TestAVeryWideRowKeepsItsDifferingCell(t *testing.T) {
	t.Parallel()
	query := "SELECT i AS id"
	for i := range 205 {
		query += fmt.Sprint(", 1 AS c", i)
	}
	r := must(table.Diff(t.Context(), table.Table{Key: []string{"id"},
		Prod: saveTable(t, "prod", query+", 1 AS last FROM range(5) t(i)"), Test: saveTable(t, "test", query+", 2 AS last FROM range(5) t(i)")}, options(t)))
	reports := inEveryFormat(r)
	for format, wanted := range map[string][]string{
		"text":     {"Differing row 3 of 5", "Differs in last. Shown: 48 of 206 columns", "Shown: 3 of 5 differing cells"},
		"markdown": {"Differs in last. Shown: 40 of 206 columns"},
		"html":     {"<small>3 of 5</small>", "Differs in last. Shown: 200 of 206 columns"},
	} {
		for _, want := range wanted {
			if !strings.Contains(reports[format], want) {
				t.Errorf("%s lacks %q", format, want)
			}
		}
	}
}
