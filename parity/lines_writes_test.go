package parity

import (
	"testing"

	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

func TestRowsKeepTheirDifferencesWhenWritesAreAdded(t *testing.T) {
	d := PairDetail{
		Differences: []Difference{{Path: "$.a", Cause: "c"}, {Path: "$.b", Excuse: ExcuseNoise}},
		Lines:       []Line{{Prod: "$.a", Difference: 0}, {Prod: "$.b", Difference: 1}, {Difference: -1}},
	}
	place := &score.Place{Path: "write:payments"}
	d.addWrites(&score.Detail{Writes: []score.WriteFinding{{Finding: score.Finding{Class: delta.Over, Place: place}, Example: &score.Example{Place: place}}}}, nil)
	if d.Differences[1].Path != place.Path || d.Lines[2].Difference != -1 {
		t.Fatalf("got %+v", d)
	}
	for _, l := range d.Lines[:2] {
		if got := d.Differences[l.Difference].Path; got != l.Prod {
			t.Errorf("the row of %s has the difference at %s", l.Prod, got)
		}
	}
}
