package parity_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
)

// An engine is a fake Spark: it spreads the steps over three machines.
type engine struct {
	machineOf func(key string) int
	tamper    func(step string, rows []string) []string // changes a machine's input, unless nil
}

func (e engine) run(location string, o parity.Options) (*parity.Result, error) {
	ctx := context.Background()
	l, err := lake.Open(location)
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	if err := parity.Plan(ctx, l, o, &out); err != nil {
		return nil, err
	}
	rows := slices.Collect(strings.Lines(out.String()))
	plan, rows := rows[0], rows[1:]
	for _, step := range []string{"read", "score", "combine"} {
		var machines [3][]string
		for _, row := range rows {
			m := &machines[e.machineOf(strings.Split(row, "\t")[0])%len(machines)]
			*m = append(*m, row)
		}
		out.Reset()
		for _, share := range machines {
			slices.SortFunc(share, func(a, b string) int { return strings.Compare(strings.Split(a, "\t")[1], strings.Split(b, "\t")[1]) })
			if e.tamper != nil {
				share = e.tamper(step, share)
			}
			if err := parity.Step(ctx, step, strings.NewReader(plan+strings.Join(share, "")), &out); err != nil {
				return nil, err
			}
		}
		rows = slices.Collect(strings.Lines(out.String()))
	}
	return parity.Merge(ctx, strings.NewReader(plan+strings.Join(rows, "")), o)
}

func lastByte(key string) int { return int(key[len(key)-1]) }

func inTwoParts(line string) (parts []string) {
	id := gjson.Get(line, "id").Str
	for i, data := range []string{line[:len(line)/2], line[len(line)/2:]} {
		parts = append(parts, fmt.Sprintf(`{"v":1,"kind":"part","id":"%s.%d","time":%q,"of":%[1]q,"pair":%[4]q,"index":%[2]d,"count":2,"data":%[5]q}`,
			id, i, friday, gjson.Get(line, "pair").Str, data))
	}
	return parts
}

// drawLines draws records with few distinct ids, so that ids repeat with different answers.
func drawLines(t *rapid.T) (all []string) {
	pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "") }
	for i := range 40 {
		id := fmt.Sprint(rapid.IntRange(0, 15).Draw(t, "id"))
		p := bodies(`{"n":100,"at":"2026-12-25T10:00:00Z"}`, `{"n":`+pick("100", "101", "110", "\"\xff\"")+",\t\r"+`"at":"2026-12-25T1`+pick("0:00:00Z", "1:00:00+01:00")+`"}`)
		p.id, p.client, p.time = id, pick("a", "b", "c"), pick(friday, friday, lastWeek)
		made := call{leg: pick("prod", "test"), answer: pick(okLeg, differentLeg)}.line(id)
		switch pick("pair", "pair", "call", "call", "parts", "call's parts", "part", "other") {
		case "pair":
			all = append(all, strings.Replace(p.line(), "GET /x", pick("GET /x", ""), 1))
		case "call":
			all = append(all, made)
		case "parts":
			all = append(all, inTwoParts(pair{id: fmt.Sprint("big", i), test: differentLeg}.line())...)
		case "call's parts":
			all = append(all, inTwoParts(made)...)
		case "part":
			all = append(all, inTwoParts(pair{id: pick(id, "lost")}.line())[0])
		default:
			all = append(all, pick("", `{"v":1,"kind":"later"}`, `{"v":1,"ki`, tally(friday, `"process":"p","seen":30,"recorded":29,"dropped":1`)))
		}
	}
	return rapid.Permutation(all).Draw(t, "order")
}

func writeLake(t testingT, folder string, files map[string][]byte) {
	t.Helper()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLostOrRepeatedRowsAreAnError(t *testing.T) {
	folder := t.TempDir()
	writeLake(t, folder, map[string][]byte{"a": []byte(strings.Join(failing.repeat(5), "\n") + "\n"), "b": []byte(pair{}.line() + "\n")})
	without := func(i int) func([]string) []string {
		return func(rows []string) []string { return slices.Delete(rows, i, i+1) }
	}
	for _, c := range []struct {
		step   string
		change func([]string) []string
		want   string
	}{
		{"read", without(0), "read 1 of 2 files"},
		{"score", without(3), "scored 5 of 6 lines"},
		{"score", func(rows []string) []string { return slices.Insert(rows, 3, rows[3]) }, "scored 7 of 6 lines"},
		{"score", func(rows []string) []string { slices.Reverse(rows); return rows }, "not sorted"},
		{"combine", func(rows []string) []string {
			return without(slices.IndexFunc(rows, func(row string) bool { return strings.HasPrefix(row, "7\t") }))(rows)
		}, "194 of 195 scores"},
		{"combine", func(rows []string) []string { return append(rows, "a line\n") }, "did not write"},
		{"read", func(rows []string) []string { os.RemoveAll(folder); return rows }, "cannot see the lake"},
	} {
		_, err := engine{func(string) int { return 0 }, func(step string, rows []string) []string {
			if step == c.step && len(rows) > 0 {
				return c.change(rows)
			}
			return rows
		}}.run(folder, parity.Options{})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
