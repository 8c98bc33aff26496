package report_test

import (
	"regexp"
	"testing"
)

func TestADifferingCellSaysHowItChanged(t *testing.T) {
	for _, c := range [][3]string{
		{"2.5", "250", "×100"},
		{"250", "2.5", "÷100"},
		{"179.91", "-179.91", "sign flipped"},
		{"39.98", "39.984", "+0.004"},
		{"9007199254740993", "9007199254740992", "-1"},
		{"0", "5", "+5"},
		{"5", "0", "-5"},
		{`"2026-03-01T10:00:00Z"`, `"2026-03-01T09:00:00Z"`, "1h0m0s earlier"},
		{"5", `"[number:0123456789abcdef]"`, "test is hidden"},
	} {
		r := singleTableResult()
		r.Tables[0].DifferentRows[0].Cells[1].Values = values(c[0], c[1])
		if got := render(t, "text", r); !regexp.MustCompile(`≠  cost .*  ` + regexp.QuoteMeta(c[2]) + "\n").MatchString(got) {
			t.Errorf("%s against %s is not %q:\n%s", c[0], c[1], c[2], got)
		}
	}
}
