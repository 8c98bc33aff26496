package phrase_test

import (
	"testing"

	"github.com/darkfork/darkfork/internal/phrase"
)

func TestPercentNeverRoundsOntoALimit(t *testing.T) {
	for _, c := range []struct {
		share, limit float64
		want         string
	}{
		{0, 0.05, "0%"},
		{1, 0.05, "100%"},
		{0.05, 0.05, "5%"},
		{1.0 / 3, 0.05, "33.33%"},
		{0.05000001, 0.05, "5.000001%"},
		{0.989996, 0.99, "98.9996%"},
		{0.99999, 0.99, "99.999%"},
		{0.00001, 0.05, "0.001%"},
	} {
		if got := phrase.Percent(c.share, c.limit); got != c.want {
			t.Errorf("%v against %v: got %s, want %s", c.share, c.limit, got, c.want)
		}
	}
}
