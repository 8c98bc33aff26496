package lakeread

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/part"
	"github.com/darkfork/darkfork/internal/seeded"
)

func bigPair(id, body string) string {
	return fmt.Sprintf(`{"v":1,"kind":"pair","id":%q,"time":"2026-12-25T10:00:00Z","prod":{"status":200,"json":%s},"test":{"status":204}}`+"\n", id, body)
}

func partsOf(line string, limit int) (lines []string) {
	for p := range part.Split([]byte(line), limit) {
		lines = append(lines, string(p))
	}
	return lines
}

// readJoined reads lines as a lake, and returns its pairs' bodies and its problems, sorted.
func readJoined(lines ...string) (found []string) {
	var mu sync.Mutex
	err := FromReader("input", strings.NewReader(strings.Join(lines, ""))).Read(context.Background(), func(b Batch) {
		mu.Lock()
		defer mu.Unlock()
		for _, r := range b.Records {
			if r.Kind == "pair" {
				found = append(found, r.Prod.JSON)
			}
		}
		for _, d := range b.Damage {
			found = append(found, d.Problem)
		}
	})
	if err != nil {
		found = append(found, err.Error())
	}
	slices.Sort(found)
	return found
}

func TestPartsJoinInAnyOrderAndAnyNumberOfTimes(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(300, 600).Draw(t, "limit")
		var lines, want []string
		for i := range rapid.IntRange(1, 3).Draw(t, "records") {
			text := rapid.SliceOfN(rapid.SampledFrom([]string{"a", `\"`, `\\`, "é", "🐵", "<", "\u2028"}), 0, 900).Draw(t, "text")
			body := "[\t\"" + strings.Join(text, "") + `"]`
			want, lines = append(want, body), append(lines, partsOf(bigPair(fmt.Sprint(i), body), limit)...)
		}
		if i := slices.IndexFunc(lines, func(line string) bool { return len(line) > limit }); i >= 0 {
			t.Fatalf("a part of %d bytes", len(lines[i]))
		}
		lines = append(lines, rapid.SliceOf(rapid.SampledFrom(lines)).Draw(t, "repeats")...)
		if got := readJoined(rapid.Permutation(lines).Draw(t, "order")...); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestPartsThatMakeNoRecord(t *testing.T) {
	ones, twos := strings.Repeat("1", 300), strings.Repeat("2", 300)
	a, b := partsOf(bigPair("x", ones), 320), partsOf(bigPair("x", twos), 320)
	if len(a) != 3 {
		t.Fatalf("%d parts", len(a))
	}
	const missing = "a record with 1 of its 3 parts missing"
	for _, c := range []struct {
		why         string
		lines, want []string
	}{
		{"one is missing", a[1:], []string{missing}},
		{"a repeat does not stand in for it", []string{a[0], a[0], a[2]}, []string{missing}},
		{"nor does a part of another record with its id", []string{a[0], b[1], a[2], b[2]}, []string{missing, missing}},
		{"a resumed replay sent the record anew", slices.Concat(a[:2], b), []string{twos}},
		{"one was changed", []string{a[0], strings.Replace(a[1], "11111111", "11111112", 1), a[2]}, []string{"parts that do not add up to their record"}},
		{"one has no place", []string{strings.Replace(a[0], `"index":0`, `"index":3`, 1)}, []string{"a part that does not say what it is a part of, or which"}},
		{"the whole is of a newer version", partsOf(strings.Replace(bigPair("x", ones), `"v":1`, `"v":2`, 1), 320),
			[]string{"input:3: the record is version 2 and this darkfork reads up to version 1: upgrade darkfork to read it"}},
	} {
		if got := readJoined(c.lines...); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q", c.why, got)
		}
	}
}

func TestWaitingPartsAreBounded(t *testing.T) {
	j := newJoiner(10)
	add := func(of string, index int) string {
		text, _ := j.add(locatedPart{Part: part.Part{Of: of, Index: index, Count: 2, Data: of + "..."}})
		return text
	}
	got := []string{add("a", 0), add("b", 0), add("c", 0), add("a", 1), add("b", 1), add("c", 1)}
	j.reportIncomplete(func(string) bool { return false }, func(b Batch) { got = append(got, b.Damage[0].Problem) })
	want := []string{"", "", "", "", "b...b...", "c...c...", "a record with a part missing, or over 0 MiB of other parts away"}
	if !slices.Equal(got, want) || j.pendingBytes != 0 {
		t.Errorf("got %q, with %d bytes waiting", got, j.pendingBytes)
	}
}
