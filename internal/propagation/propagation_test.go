package propagation

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	for _, c := range []struct {
		why, pair, leg, baggage string
		want                    LegRef
		err                     error
	}{
		{"nothing", "", "test", "a=1", LegRef{}, nil},
		{"headers beat baggage", "p", "prod", "darkfork.pair=q,darkfork.leg=test", LegRef{"p", "prod"}, nil},
		{"baggage with spaces, escapes and properties", "", "", "a=1, darkfork.pair = p%2D1;x=y ,darkfork.leg=test", LegRef{"p-1", "test"}, nil},
		{"the leg of the same pair", "p", "", "darkfork.pair=p,darkfork.leg=test", LegRef{"p", "test"}, nil},
		{"not the leg of another", "p", "", "darkfork.pair=q,darkfork.leg=test", LegRef{}, errLeg},
		{"an unknown leg", "p", "mara", "", LegRef{}, errLeg},
		{"not an id", "mara@example.com", "test", "", LegRef{}, errPair},
		{"a line feed", "", "", "darkfork.pair=p%0A,darkfork.leg=test", LegRef{}, errPair},
		{"too long", strings.Repeat("p", 129), "test", "", LegRef{}, errPair},
	} {
		got, err := Read(http.Header{PairHeader: {c.pair}, LegHeader: {c.leg}, "Baggage": {c.baggage}})
		if got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %v, %v", c.why, got, err)
		}
	}
}

func TestIdsSortAsCallsBegan(t *testing.T) {
	ids := make([]string, 1000)
	for i := range ids {
		ids[i], _ = BeginCall()
		if i == 500 {
			last.id[1]++ // as if the clock were set back
		}
	}
	if !slices.IsSorted(ids) || len(slices.Compact(ids)) != 1000 || !IsGeneratedID(ids[999]) {
		t.Errorf("got %s to %s", ids[0], ids[999])
	}
}
