package report_test

import (
	"slices"
	"strings"
	"testing"
)

func TestAPageOfManyWideTablesShowsLessOfEach(t *testing.T) {
	r := singleTableResult()
	row := r.Tables[0].DifferentRows[0]
	row.Cells, row.Columns = append(slices.Repeat(row.Cells[:1], 199), row.Cells[1]), 200
	r.Tables[0].Different, r.Tables[0].DifferentRows = 10, slices.Repeat(append(r.Tables[0].DifferentRows[:0], row), 10)
	r.Tables = slices.Repeat(r.Tables, 41)
	page := render(t, "html", r)
	if cells := strings.Count(page, `<th scope="row">`); cells > 40_000 || !strings.Contains(page, "Differs in cost. Shown: 100 of 200 columns") {
		t.Errorf("the page has %d cells, or does not say what it left out", cells)
	}
}

func TestAKeyThatEndsASentenceKeepsTheFullStopOutOfItsCode(t *testing.T) {
	r := singleTableResult()
	r.Tables[0].DifferentRows[0].Key = []byte(`{"id":"[number:cf09a69f2fa1f183]"}`)
	if got := render(t, "markdown", r); !strings.Contains(got, "`[number:cf09a69f2fa1f183]`. Differs") {
		t.Error(got)
	}
}
