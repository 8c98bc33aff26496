package report

import (
	"encoding/json"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

func TestAPageWithLittleRoomKeepsTheRowsOfDifferences(t *testing.T) {
	lines := make([]parity.Line, 100)
	for i := range lines {
		lines[i] = parity.Line{Prod: "a", Test: "a", Difference: -1}
	}
	lines[50] = parity.Line{Prod: "a", Test: "b", Mark: parity.LineCounts}
	lines[90] = parity.Line{Prod: "a", Mark: parity.LineCounts, Difference: -1}

	rows, cut := lineRows(lines, 2)
	got, _ := json.Marshal(rows)
	const want = `[["",0,"",null,"47 rows left out, all equal"],["a"],["",0,"",null,"2 rows left out, all equal"],["a","b","counts",[0]],` +
		`["",0,"differs",null,"49 rows left out, with a difference in 1"]]`
	if string(got) != want || cut != "This page has room for 2 of 100 rows. darkfork serve has room for more." {
		t.Errorf("got %s\n%s", got, cut)
	}
}
