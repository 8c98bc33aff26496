package table_test

import (
	"encoding/csv"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/table"
)

// A field is a column of a random table. The table is generated as small integers, which the brute force compares,
// and zero is null. format turns an integer into a value of the column's type, written in one of several
// equivalent ways.
type field struct {
	name, sqlType string
	quoted        bool // in JSON
	format        func(r *rand.Rand, n int) string
}

func pick[T any](r *rand.Rand, list ...T) T { return list[r.IntN(len(list))] }

var epoch = time.Date(2026, 3, 29, 0, 0, 0, 0, time.UTC)

func timeField(name string, unit time.Duration) field {
	return field{name, "TIMESTAMPTZ", true, func(r *rand.Rand, n int) string {
		zone := time.FixedZone("", pick(r, 0, 2*3600, -5*3600-1800))
		return epoch.Add(time.Duration(n) * unit).In(zone).Format(pick(r, time.RFC3339Nano, "2006-01-02 15:04:05.000000-07:00"))
	}}
}

func textField(name string, texts ...string) field {
	return field{name, "VARCHAR", true, func(_ *rand.Rand, n int) string { return texts[n-1] }}
}

var (
	idField     = field{"id", "BIGINT", false, func(_ *rand.Rand, n int) string { return strconv.Itoa(1<<53 + n) }}
	amountField = field{"amount", "DECIMAL(30,2)", false, func(r *rand.Rand, n int) string {
		return fmt.Sprintf(pick(r, "12345678901234567890.0%d", "12345678901234567890.0%d000"), n)
	}}
	scoreField = field{"score", "DOUBLE", false, func(r *rand.Rand, n int) string {
		return [][]string{{"NaN"}, {"0.1", "1e-1"}, {"1e21", "1.0E21"}, {"0", "-0.0"}}[n-1][r.IntN(min(n, 2))]
	}}
	keyFields   = []field{idField, textField("code", "007", "7", "7.0", "x"), timeField("day", time.Millisecond)}
	valueFields = []field{amountField, scoreField, textField("note", "a", "A", "it's, \"b\";\n\\", "é"), timeField("seen", time.Microsecond),
		{"flag", "BOOLEAN", false, func(_ *rand.Rand, n int) string { return strconv.FormatBool(n == 1) }}}
	valueRanges = []int{5, 5, 5, 5, 3}
)

// encodeTable returns rows as content for saveTable. The format, the order of the rows, and the order and case of
// the columns are random.
func encodeTable(r *rand.Rand, fields []field, rows [][]int) string {
	order, format := r.Perm(len(fields)), r.IntN(3)
	if len(rows) == 0 {
		format = 0
	}
	var names, lines []string
	for _, i := range order {
		names = append(names, pick(r, strings.ToLower, strings.ToUpper)(fields[i].name))
	}
	var text strings.Builder
	out := csv.NewWriter(&text)
	out.Comma, out.UseCRLF = pick(r, ',', ';', '\t'), pick(r, true, false)
	must(0, out.Write(names))
	for _, at := range r.Perm(len(rows)) {
		var cells, members, values []string
		for place, i := range order {
			f := fields[i]
			cell, member, value := "", "null", "NULL" // in CSV, JSON and SQL
			if n := rows[at][i]; n != 0 {
				cell = f.format(r, n)
				member, value = cell, "'"+strings.ReplaceAll(cell, "'", "''")+"'"
				if f.quoted {
					member = strconv.Quote(cell)
				}
			}
			cells, values = append(cells, cell), append(values, value+"::"+f.sqlType)
			members = append(members, fmt.Sprintf("%q:%s", names[place], member))
		}
		must(0, out.Write(cells))
		lines = append(lines, []string{"", "{" + strings.Join(members, ",") + "}\n", "(" + strings.Join(values, ",") + "),"}[format])
	}
	out.Flush()
	return []string{text.String(), strings.Join(lines, ""), "FROM (VALUES " + strings.Join(lines, "") + `) t("` + strings.Join(names, `","`) + `")`}[format]
}

// eachSeed runs a property on the same random cases every time.
func eachSeed(t *testing.T, seeds int, property func(*testing.T, *rand.Rand)) {
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			property(t, newRand(seed))
		})
	}
}

func newRand(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

type key = [3]int

func randomPair(r *rand.Rand) (prod, test map[key][]int) {
	prod, test = map[key][]int{}, map[key][]int{}
	for range 150 {
		k := key{r.IntN(20), r.IntN(5), r.IntN(3)}
		row := k[:]
		for _, size := range valueRanges {
			row = append(row, r.IntN(size))
		}
		changed, at := slices.Clone(row), r.IntN(len(valueRanges))
		changed[len(k)+at] = r.IntN(valueRanges[at])
		if r.IntN(10) > 0 {
			prod[k] = row
		}
		if r.IntN(10) > 0 {
			test[k] = pick(r, row, row, changed)
		}
	}
	return prod, test
}

func sorted(rows map[key][]int) [][]int { return slices.SortedFunc(maps.Values(rows), slices.Compare) }

func randomDiff(t *testing.T, r *rand.Rand, prod, test map[key][]int, o table.Options) parity.Table {
	fields := slices.Concat(keyFields, valueFields)
	return must(diff(t, encodeTable(r, fields, sorted(prod)), encodeTable(r, fields, sorted(test)), table.Table{Key: []string{"id", "code", "day"}}, o))
}

func diffAgreesWithBruteForce(t *testing.T, r *rand.Rand, o table.Options) {
	prod, test := randomPair(r)
	want, wantColumns := parity.KeyCounts{Keys: len(prod)}, map[string]int{}
	for k, p := range prod {
		switch row, found := test[k]; {
		case !found:
			want.OnlyProd++
		case slices.Equal(p, row):
			want.Matching++
		default:
			want.Different++
			for i, f := range valueFields {
				if p[len(k)+i] != row[len(k)+i] {
					wantColumns[f.name]++
				}
			}
		}
	}
	want.OnlyTest = len(test) - want.Matching - want.Different
	want.Keys += want.OnlyTest
	want.Delta = float64(want.Keys-want.Matching) / float64(want.Keys)

	got, gotColumns := randomDiff(t, r, prod, test, o), map[string]int{}
	for _, c := range got.Columns {
		gotColumns[strings.ToLower(c.Name)] = c.Rows
	}
	if d := cmp.Diff(&want, got.KeyCounts) + cmp.Diff(wantColumns, gotColumns); d != "" || got.Schema != nil || got.Warnings != nil {
		t.Errorf("%s\n%v %v\n%s", got.Reason, got.Schema, got.Warnings, d)
	}
}

func TestRandomTablesAgreeWithBruteForce(t *testing.T) {
	t.Parallel()
	eachSeed(t, quickOrFull(2, 24), func(t *testing.T, r *rand.Rand) { diffAgreesWithBruteForce(t, r, options(t)) })
}

func TestASampleTakesTheSameKeysInAnyFormat(t *testing.T) {
	t.Parallel()
	rows, _ := randomPair(rand.New(rand.NewPCG(1, 1)))
	sizes := map[int]bool{}
	// With the seeds 4, 5 and 6, prod is JSON lines, CSV and Parquet.
	for _, seed := range quickOrFull([]int{4, 5, 6}, []int{0, 1, 2, 3, 4, 5, 6, 7}) {
		o := options(t)
		o.Sample = "30%"
		got := randomDiff(t, rand.New(rand.NewPCG(uint64(seed), 2)), rows, rows, o)
		sizes[got.Keys] = true
		if got.Verdict != parity.Pass || len(sizes) > 1 || got.Keys < len(rows)/5 || got.Keys > 2*len(rows)/5 {
			t.Fatalf("of %d keys, samples had %v: %s", len(rows), sizes, got.Reason)
		}
	}
}
