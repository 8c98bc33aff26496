package table_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/table"
)

// The columns of a random stream, whose times are in minutes.
const (
	streamKey = iota
	streamEvent
	streamValue
	streamWrite
)

const windowStart, windowEnd, grace = 10, 40, 15

// bruteForceStream computes a stream's outcome straight from the documented rules.
func bruteForceStream(sides [2][][]int) string {
	soft := -1
	for _, row := range slices.Concat(sides[0], sides[1]) {
		if row[streamEvent] >= windowEnd && (soft < 0 || row[streamWrite] < soft) {
			soft = row[streamWrite]
		}
	}
	var candidates, due [2]map[int][][]int
	keys := map[int]bool{}
	for side, rows := range sides {
		candidates[side], due[side] = map[int][][]int{}, map[int][][]int{}
		for _, row := range rows {
			if k := row[streamKey]; row[streamEvent] >= windowStart && row[streamEvent] < windowEnd && row[streamWrite] <= soft+grace {
				candidates[side][k] = append(candidates[side][k], row)
				if row[streamWrite] <= soft {
					due[side][k] = append(due[side][k], row)
					keys[k] = true
					if len(due[side][k]) > 1 {
						return "fail"
					}
				}
			}
		}
	}
	if len(keys) == 0 {
		return "inconclusive"
	}
	var c parity.KeyCounts
	for k := range keys {
		matched := true
		for side := range sides {
			for _, row := range due[side][k] {
				matched = matched && slices.ContainsFunc(candidates[1-side][k], func(other []int) bool { return slices.Equal(row[:streamWrite], other[:streamWrite]) })
			}
		}
		switch {
		case matched:
			c.Matching++
		case candidates[1][k] == nil:
			c.OnlyProd++
		case candidates[0][k] == nil:
			c.OnlyTest++
		default:
			c.Different++
		}
	}
	if c.Matching == len(keys) {
		return outcome(parity.Table{Verdict: parity.Pass, KeyCounts: &c}, nil)
	}
	return outcome(parity.Table{Verdict: parity.Fail, KeyCounts: &c}, nil)
}

func streamAgreesWithBruteForce(t *testing.T, r *rand.Rand, o table.Options) {
	var sides [2][][]int
	lastEvent := pick(r, 60, 60, 60, 60, 60, 60, 39)
	for k := range 120 {
		event := 1 + r.IntN(lastEvent)
		for side := range sides {
			written := event + pick(r, r.IntN(3), r.IntN(40))
			for range pick(r, 0, 1, 1, 1, 1, 2, 3) { // a repeat is mostly late
				sides[side] = append(sides[side], []int{k, event, pick(r, 1, 1, 1, 1, 2), written})
				written = max(written, windowEnd) + pick(r, 5, 15, 16)
			}
		}
	}
	fields := []field{idField, timeField("at", time.Minute), amountField, timeField("written", time.Minute)}
	stream := &table.Stream{EventTime: "at", WriteTime: "written", Start: epoch.Add(windowStart * time.Minute).Format(time.RFC3339)}
	expect(t, outcome(diff(t, encodeTable(r, fields, sides[0]), encodeTable(r, fields, sides[1]), table.Table{Stream: stream}, o)), bruteForceStream(sides))
}

func TestRandomStreamsAgreeWithBruteForce(t *testing.T) {
	t.Parallel()
	eachSeed(t, quickOrFull(2, 24), func(t *testing.T, r *rand.Rand) { streamAgreesWithBruteForce(t, r, options(t)) })
}

func TestStreamCutoffs(t *testing.T) {
	t.Parallel()
	// The window is from minute 0 to 30. The row past it sets the soft cutoff to 31, and the hard one to 46.
	rows := func(start time.Time, rows ...[4]int) string {
		text := "id,at,v,written\n"
		for _, row := range rows {
			at := func(minute int) time.Time { return start.Add(time.Duration(minute) * time.Minute) }
			text += fmt.Sprintf("%d,%s,%d,%d\n", row[0], at(row[1]).Format(time.RFC3339), row[2], at(row[3]).UnixMilli())
		}
		return text
	}
	first, past := [4]int{1, 0, 7, 1}, [4]int{9, 30, 7, 31}
	for _, c := range []struct {
		why        string
		start      time.Time
		prod, test [][4]int
		want       string
	}{
		{"a match at the hard cutoff", epoch, [][4]int{first, past}, [][4]int{{1, 0, 7, 46}}, "pass matching=1"},
		{"a match after it", epoch, [][4]int{first, past}, [][4]int{{1, 0, 7, 47}}, "fail prod=1"},
		{"a late row needs no match", epoch, [][4]int{first, past}, [][4]int{first, {2, 29, 7, 32}}, "pass matching=1"},
		{"a row at the soft cutoff does", epoch, [][4]int{first, past}, [][4]int{first, {2, 29, 7, 31}}, "fail matching=1 test=1"},
		{"a late repeat is no duplicate, and no difference", epoch, [][4]int{first, past}, [][4]int{first, {1, 0, 8, 40}}, "pass matching=1"},
		{"an early one is a duplicate", epoch, [][4]int{first, past}, [][4]int{first, {1, 0, 7, 2}}, "fail"},
		{"either side can pass the end", epoch, [][4]int{first}, [][4]int{first, past}, "pass matching=1"},
		{"no row has passed it", epoch, [][4]int{first, {2, 29, 7, 99}}, [][4]int{first}, "inconclusive"},
		{"a wrong clock excuses most of the window", epoch, [][4]int{first, {2, 5, 7, 5}, {3, 6, 7, 6}}, [][4]int{first, {8, 9999, 7, 2}}, "inconclusive matching=1"},
		{"a match may still come", time.Now().Add(-32 * time.Minute), [][4]int{first, past}, [][4]int{past}, "inconclusive prod=1"},
	} {
		t.Run(c.why, func(t *testing.T) {
			t.Parallel()
			spec := table.Table{Stream: &table.Stream{EventTime: "at", WriteTime: "written"}}
			expect(t, outcome(diff(t, rows(c.start, c.prod...), rows(c.start, c.test...), spec, options(t))), c.want)
		})
	}
	spec := table.Table{Stream: &table.Stream{EventTime: "at", WriteTime: "written"}}
	expect(t, outcome(diff(t, rows(epoch, first)+"2,,7,1\n", rows(epoch, first), spec, options(t))), `error: prod.csv: "at" holds no time in 1 row`)
}
