package parity_test

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
)

// A testingT is a testing.TB or a rapid.T.
type testingT interface {
	Helper()
	Fatal(args ...any)
}

func checkEqual(t *testing.T, want, got any) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

const (
	okLeg        = `"status":200,"json":1`
	differentLeg = `"status":200,"json":2`
	friday       = "2026-12-25T10:00:00Z" // in 2026-W52
	lastWeek     = "2026-12-18T10:00:00Z"
)

// A pair describes a pair record. Empty fields get defaults, with which the two legs agree.
type pair struct {
	id, client, route, time, prod, test string
	more                                string // extra JSON members, each preceded by a comma
}

var lastID atomic.Int64

func newID() string { return fmt.Sprintf("%09d", lastID.Add(1)) }

func (p pair) line() string {
	return fmt.Sprintf(`{"v":1,"kind":"pair","id":%q,"time":%q,"client":%q,"route":%q,"prod":{%s},"test":{%s}%s}`,
		cmp.Or(p.id, newID()), cmp.Or(p.time, friday), cmp.Or(p.client, "a"), cmp.Or(p.route, "GET /x"),
		cmp.Or(p.prod, okLeg), cmp.Or(p.test, okLeg), p.more)
}

func (p pair) repeat(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = p.line()
	}
	return lines
}

// clients returns a line like p for each of n new clients.
func (p pair) clients(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		p.client = "c" + newID()
		lines[i] = p.line()
	}
	return lines
}

func lines(pairs ...pair) []string {
	var all []string
	for _, p := range pairs {
		all = append(all, p.line())
	}
	return all
}

func bodies(prod, test string) pair {
	return pair{prod: `"status":200,"json":` + prod, test: `"status":200,"json":` + test}
}

func tally(time, members string) string {
	return fmt.Sprintf(`{"v":1,"kind":"tally","id":%q,"time":%q,%s}`, newID(), time, members)
}

// options reads Options as a config file would hold them.
func options(t testingT, text string) parity.Options {
	t.Helper()
	var o parity.Options
	if err := yaml.Unmarshal([]byte(text), &o); err != nil {
		t.Fatal(err)
	}
	return o
}

func tryRun(o parity.Options, lines ...[]string) (*parity.Result, error) {
	if o.Now.IsZero() {
		o.Now = time.Date(2026, 12, 25, 10, 1, 0, 0, time.UTC) // just after friday, whatever the clock says
	}
	text := strings.Join(slices.Concat(lines...), "\n")
	return parity.Run(context.Background(), lake.FromReader("input", strings.NewReader(text)), o)
}

// thinEvidence matches the warnings that nearly any small fixture gets.
var thinEvidence = regexp.MustCompile(`^the run (has only one client|is old)|^production's answers were all`)

// run leaves thinEvidence out of the warnings.
func run(t testingT, o parity.Options, lines ...[]string) *parity.Result {
	t.Helper()
	r, err := tryRun(o, lines...)
	if err != nil {
		t.Fatal(err)
	}
	r.Warnings = slices.DeleteFunc(r.Warnings, thinEvidence.MatchString)
	return r
}

// listOf yields clients written as "id" or "id,value,value".
func listOf(rows ...string) iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		for _, row := range rows {
			if cells := strings.Split(row, ","); !yield(cells[0], cells[1:]) {
				return
			}
		}
	}
}
