package table_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/darkfork/darkfork/parity/table"
)

// join runs a join and reads its result back: the header, and then the rows, sorted as text. A null is empty.
func join(t testing.TB, a table.AsOf, o table.Options) (*table.Joined, []string, error) {
	out := filepath.Join(t.TempDir(), "out.parquet")
	joined, err := table.Join(t.Context(), a, out, o)
	if err != nil {
		return nil, nil, err
	}
	if must(os.Stat(out)).IsDir() {
		out += "/*.parquet"
	}
	rows := must(sharedDuckDB().Query("FROM read_parquet(?)", out))
	defer rows.Close()
	names := must(rows.Columns())
	var lines []string
	for rows.Next() {
		cells, texts := make([]any, len(names)), make([]string, len(names))
		for i := range cells {
			cells[i] = &cells[i]
		}
		must(0, rows.Scan(cells...))
		for i, cell := range cells {
			switch cell := cell.(type) {
			case nil:
			case time.Time:
				texts[i] = cell.UTC().Format("02T15:04")
			default:
				texts[i] = fmt.Sprint(cell)
			}
		}
		lines = append(lines, strings.Join(texts, ","))
	}
	slices.Sort(lines)
	return joined, append([]string{strings.ToLower(strings.Join(names, ","))}, lines...), rows.Err()
}

// A joinCase has events that are numbered in column n, and one history named h. settings is YAML that overrides
// the history's defaults. In the tables, 02T10:00 is short for 2026-01-02T10:00.
type joinCase struct{ why, events, history, settings, want string }

const (
	changes  = "id,at,v\n1,01T10:00,a\n1,02T10:00,b\n"
	payments = "id,at,v\n1,01T00:00,1.10\n1,01T12:00,\n1,02T00:00,2.20\n1,02T06:00,2.2\n"
)

func eventsAt(times ...string) string {
	text := "n,id,at\n"
	for i, at := range times {
		text += fmt.Sprintf("%d,1,%s\n", i+1, at)
	}
	return text
}

var joinCases = []joinCase{
	{"never the future, and a row at the event's time", eventsAt("01T09:59", "01T10:00", "02T09:59", "02T10:00"), changes, "", "n,h_v 1, 2,a 3,a 4,b"},
	{"a delay", eventsAt("01T10:59", "01T11:00"), changes, "delay: 1h", "n,h_v 1, 2,a"},
	{"a row at midnight is of the batch that begins then", eventsAt("02T01:59", "02T02:00", "03T02:00"), "id,at,v\n1,01T23:59,a\n1,02T00:00,b\n", "schedule: 1d, delay: 2h", "n,h_v 1, 2,a 3,b"},
	{"days that end in another zone", eventsAt("02T07:59", "02T08:00"), changes, "schedule: 1d, anchor: '2030-01-01T00:00:00-08:00'", "n,h_v 1, 2,a"},
	{"batches before 1970", "n,id,at\n1,1,1969-12-30T23:00:00Z\n2,1,1969-12-31\n", "id,at,v\n1,1969-12-30T10:00:00Z,a\n", "schedule: 1d", "n,h_v 1, 2,a"},
	{"nothing before the backfill's start", eventsAt("02T09:00", "02T10:00"), changes, "start: '2026-01-02T10:00:00Z'", "n,h_v 1, 2,b"},
	{"exactly the time to live is within it", eventsAt("01T12:00", "01T12:01"), changes, "ttl: 2h", "n,h_v 1,a 2,"},
	{"a latest value that is null stays null", eventsAt("03T00:00"), "id,at,v,w\n1,01T10:00,a,x\n1,02T10:00,,\n", "", "n,h_v,h_w 1,,"},
	{"repeated events stay repeated", "n,id,at\n1,1,03T00:00\n1,1,03T00:00\n", changes, "", "n,h_v 1,b 1,b"},
	{"a null key matches nothing", "n,id,at\n1,,03T00:00\n", "id,at,v\n,01T10:00,a\n", "aggregates: [{function: count, window: 9d, as: c}], values: [v]", "n,h_v,c 1,,0"},
	{"007 is not 7", "n,id,at\n1,007,03T00:00\n2,7,03T00:00\n", "SELECT 7 AS id, DATE '2026-01-01' AS \"at\", 'a' AS v", "", "n,h_v 1, 2,a"},
	{"a key that only looks like a number", "n,id,at\n1,1.10,03T00:00\n2,1.1,03T00:00\n", `FROM (VALUES ('1.10', DATE '2026-01-01', 'a'), ('1.1', '2026-01-01', 'b')) t(id, "at", v)`, "", "n,h_v 1,a 2,b"},
	{"nanoseconds are not the future either", eventsAt("01T10:00:00.0000001Z", "01T10:01"), "id,at,v\n1,01T10:00:00.0000009Z,a\n1,01T10:00:00.0000002Z,b\n", "", "n,h_v 1, 2,a"},
	{"a NaN does not make floats of long numbers", eventsAt("03T00:00"), "id,at,v,w\n1,01T10:00,9007199254740993.0,1e400\n2,01T10:00,NaN,1\n", "", "n,h_v,h_w 1,9007199254740993.0,1e400"},
	{"a key of another name", eventsAt("03T00:00"), "who,at,v\n1,01T10:00,a\n", "key: [who], event_key: [id]", "n,h_v 1,a"},
	{"counts since 1970", "n,id,at\n1,1,1767261599999\n2,1,1767261600000\n", changes, "", "n,h_v 1, 2,a"},
	{"a tiebreak", eventsAt("03T00:00"), "id,at,v,seq\n1,01T10:00,a,10\n1,01T10:00,b,9\n", "tiebreak: seq", "n,h_v 1,a"},
	{"a tie without one is not silent", eventsAt("03T00:00"), "id,at,v\n1,01T10:00,10\n1,01T10:00,9\n", "", "n,h_v 1,10 warned"},
	{"a repeated row is no tie", eventsAt("03T00:00"), changes + "1,02T10:00,b\n", "", "n,h_v 1,b"},
	{"a column of nothing but NaN", eventsAt("03T00:00"), `{"id":1,"at":"2026-01-01","v":NaN}`, "", "n,h_v 1,NaN"},
	{"an empty history", eventsAt("03T00:00"), "id,at,v\n", "values: [v], aggregates: [{function: sum, column: v, window: 1d}]", "n,h_v,h_sum_v_1d 1,,"},
	{"no events", eventsAt(), changes, "", "n,h_v"},
	{"the events' name for a column is the history's too", "n,id,at,v\n1,1,03T00:00,own\n", changes, "", "n,v,h_v 1,own,b"},
	{"names are never SQL", eventsAt("03T00:00"), "id,at,\"v\"\"`'; --\"\n1,01T10:00,${x}\n", "", "n,h_v\"`'; -- 1,${x}"},
	{"64-bit values and long decimals stay exact", eventsAt("03T00:00"), "id,at,v,w\n1,01T10:00,9007199254740993,0.10000000000000000000000000000000000000001\n", "",
		"n,h_v,h_w 1,9007199254740993,0.10000000000000000000000000000000000000001"},

	{"a window has its end and not its start", eventsAt("01T23:59", "02T00:00", "02T06:00", "03T06:00"), payments,
		"aggregates: [{function: sum, column: v, window: 1d}, {function: count, window: 1d}, {function: distinct, column: v, window: 1d, as: d}]",
		"n,h_sum_v_1d,h_count_1d,d 1,1.1,2,1 2,2.2,2,1 3,4.4,3,1 4,,0,0"},
	{"a scheduled window ends with the last batch", eventsAt("02T23:00", "03T01:00"), payments, "schedule: 1d, aggregates: [{function: mean, column: v, window: 1d, as: m}]", "n,m 1,1.1 2,2.2"},
	{"a NaN spoils only the windows that hold it", eventsAt("01T12:00", "02T12:00"), "id,at,v\n1,01T10:00,NaN\n1,01T11:00,1e300\n1,01T11:30,\n1,02T11:30,0.5\n",
		"aggregates: [{function: sum, column: v, window: 1d, as: s}, {function: min, column: v, window: 1d, as: m}]", "n,s,m 1,NaN,1e+300 2,0.5,0.5"},
	{"the latest of some times", eventsAt("03T00:00"), changes, "aggregates: [{function: max, column: at, window: 7d, as: m}]", "n,m 1,02T10:00"},
	{"a sum past 64 bits", eventsAt("03T00:00"), "id,at,v\n1,01T10:00,9223372036854775807\n1,02T10:00,1\n", "aggregates: [{function: sum, column: v, window: 7d, as: s}]", "n,s 1,9223372036854775808"},

	{"a sum of text", eventsAt("03T00:00"), changes, "aggregates: [{function: sum, column: v, window: 1d}]", `error: history h: "v": it is of type text, which has no sum`},
	{"or of a number with text in it", eventsAt("03T00:00"), changes, "types: {v: number}, aggregates: [{function: sum, column: v, window: 1d}]", `error: holds something that is no number`},
	{"keys that cannot be compared", eventsAt("03T00:00"), "id,at,v\ntrue,01T10:00,a\n", "", `error: "id" is of type boolean, and the events' "id" of type number, which cannot be compared`},
	{"an event with no time", eventsAt("03T00:00", ""), changes, "", `error: events.csv: "at" holds no time in 1 row`},
	{"a day as a number is not a count of seconds", eventsAt("03T00:00"), "id,at,v\n1,20260109,a\n", "", `error: history.csv: "at" holds dates as numbers`},
	{"nor is a minute", eventsAt("03T00:00"), "id,at,v\n1,202612310000,a\n", "", `error: history.csv: "at" holds dates as numbers`},
	{"nor a spreadsheet's day", eventsAt("03T00:00"), "id,at,v\n1,46387,a\n", "", `error: all lie before 1973`},
	{"one stray cell does not make 9 the greatest", eventsAt("03T00:00"), "id,at,v\n1,01T10:00,9\n1,01T11:00,100\n2,01T10:00,NULL\n",
		"aggregates: [{function: max, column: v, window: 7d}]", "error: it holds text beside numbers"},
	{"nor let it win a tie", eventsAt("03T00:00"), "id,at,v,s\n1,01T10:00,a,9\n1,01T10:00,b,10\n2,01T10:00,c,n/a\n", "tiebreak: s", `error: tiebreak: "s": it holds text beside numbers`},
	{"a column that is not there", eventsAt("03T00:00"), changes, "values: [w]", `error: history.csv has no column "w": it has id, at, v`},
	{"a name that the events have", eventsAt("03T00:00"), changes, "as: {v: N}", `error: the events have a column "N" too`},
	{"a start that moves", eventsAt("03T00:00"), changes, "start: 7d", `error: start: "7d" is not a time`},
}

func (c joinCase) spec(t testing.TB) table.AsOf {
	dated := func(text string) string {
		for day := 1; day <= 3; day++ {
			text = strings.ReplaceAll(text, fmt.Sprintf(",0%dT", day), fmt.Sprintf(",2026-01-0%dT", day))
		}
		return text
	}
	h := table.History{Name: "h", Source: table.Source{From: saveTable(t, "history", dated(c.history)), Time: "at"}, Key: []string{"id"}}
	must(0, yaml.Unmarshal([]byte("{"+c.settings+"}"), &h))
	events := table.Source{From: saveTable(t, "events", dated(c.events)), Time: "at"}
	return table.AsOf{Events: table.Events{Source: events, Exclude: []string{"id", "at"}}, Histories: []table.History{h}}
}

func (c joinCase) check(t *testing.T, o table.Options) {
	joined, lines, err := join(t, c.spec(t), o)
	if err != nil {
		lines = []string{"error:", err.Error()}
	} else if joined.Warnings != nil {
		lines = append(lines, "warned")
	}
	expect(t, strings.Join(lines, " "), c.want)
}

func TestJoinCases(t *testing.T) {
	t.Parallel()
	for _, c := range joinCases {
		t.Run(c.why, func(t *testing.T) {
			t.Parallel()
			c.check(t, options(t))
		})
	}
}

// manyHistories joins one table many times, each with a longer delay.
func manyHistories(t testing.TB, n int) table.AsOf {
	a := joinCase{events: eventsAt("02T20:00"), history: "SELECT 1 AS id, TIMESTAMP '2026-01-02' + to_hours(i) AS \"at\", i AS v FROM range(24) t(i)"}.spec(t)
	h := a.Histories[0]
	a.Histories = nil
	for i := range n {
		h.Name, h.Delay = fmt.Sprint("h", i), fmt.Sprint(i, "h")
		a.Histories = append(a.Histories, h)
	}
	return a
}

func testDeepPlan(t *testing.T, o table.Options) {
	a, want := manyHistories(t, 12), "1"
	for i := range a.Histories {
		want += "," + strconv.Itoa(20-i)
	}
	if _, lines, err := join(t, a, o); err != nil || lines[1] != want {
		t.Errorf("got %q, %v", lines, err)
	}
}

func TestADeepPlanKeepsItsResult(t *testing.T) {
	t.Parallel()
	testDeepPlan(t, options(t))
}

func testWrittenResult(t *testing.T, o table.Options) {
	const history = `SELECT 1 AS id, TIMESTAMPTZ '2026-01-01 10:00:00.000001Z' AS "at", 12345678901234567890.10::DECIMAL(30,2) AS price, 0.1::DOUBLE + 0.2::DOUBLE AS ratio,
		true AS ok, 0.1::FLOAT AS small, DATE '2026-03-01' AS day, TIMESTAMP '2026-03-01 10:00:00.000001' AS clock, E' a, "b"\\\n' AS note, [{'a': 1.5, 'b': NULL::INT}] AS nested`
	a := joinCase{events: "n;id;at;paid\n1;1;2026-01-03T00:00:00.000001+02:00;1,5\n2;2;2026-01-03;\n", history: history}.spec(t)
	a.Events.Exclude = nil
	o.AsOf = func(string) (table.AsOf, error) { return a, nil }
	for _, name := range []string{"out.parquet", "out.csv", "out.jsonl"} {
		out := filepath.Join(t.TempDir(), name)
		if joined, err := table.Join(t.Context(), a, out, o); err != nil || joined.Rows != 2 || joined.Columns[0] != (table.JoinedColumn{Name: "h_price", Filled: 1}) {
			t.Fatalf("%s: got %+v, %v", name, joined, err)
		}
		r, err := diffSaved(t, table.Table{Prod: out, Test: "asof:a", Key: []string{"n"}}, o)
		if got := outcome(r, err); got != "pass matching=2" {
			t.Errorf("%s: %s %s", name, got, asJSON(r.Columns))
		}
	}
}

func TestAWrittenResultIsTheJoin(t *testing.T) {
	t.Parallel()
	testWrittenResult(t, options(t))
}

func TestAJoinInADiffKeepsSpellingsAndSecrets(t *testing.T) {
	t.Parallel()
	a := joinCase{events: "n,id,at,ssn\n1,1,03T00:00,219099999\n", history: "k,at,version,last_name,ref\n219099999,01T10:00,1.10,Quill,4111111111111111\n",
		settings: "key: [k], event_key: [ssn], as: {last_name: f1}"}.spec(t)
	o := options(t)
	o.AsOf = func(string) (table.AsOf, error) { return a, nil }
	served := saveTable(t, "served", "SELECT 1 AS n, 219099999 AS ssn, '1.1' AS h_version, 'Quillon' AS f1, 1 AS h_ref")
	r := must(diffSaved(t, table.Table{Prod: "asof:a", Test: served, Key: []string{"n"}}, o))
	shown := asJSON(r)
	nodes := strings.Count(explainJoin(t, a, table.View{}, o), "\n") - 1 // one node is drawn twice
	for n := 1; n <= nodes; n += quickOrFull(6, 1) {
		// Skip the nodes of the history alone: nothing in them shows that k is an SSN.
		if text := explainJoin(t, a, table.View{Subtree: n}, o); !strings.Contains(text, "last_name") {
			shown += text
		}
	}
	if len(r.Columns) != 3 || regexp.MustCompile(`Quill|411111`).MatchString(shown) || regexp.MustCompile(`\[ssn:.* 219099999|\[ssn:.*"219099999`).MatchString(shown) {
		t.Error(shown)
	}
}

func TestAResultIsNotWrittenAmongItsSources(t *testing.T) {
	t.Parallel()
	a := manyHistories(t, 1)
	folder := filepath.Dir(a.Events.From)
	for from, refused := range map[string]bool{folder: true, folder + "/*.csv": true, folder + "/e*.csv": false} {
		a.Events.From = from
		if _, err := table.Join(t.Context(), a, folder+"/out.csv", options(t)); (err != nil) != refused {
			t.Errorf("%s: got %v", from, err)
		}
		os.Remove(folder + "/out.csv")
	}
}

func testWrittenCSVHasNoFormulas(t *testing.T, o table.Options) {
	out := filepath.Join(t.TempDir(), "out.csv")
	joined := must(table.Join(t.Context(), joinCase{events: "=n,id,at\n-1,1,03T00:00\n", history: "id,at,v\n1,01T10:00,=1;@2\n"}.spec(t), out, o))
	var text string
	for _, file := range append(must(filepath.Glob(out+"/*.csv")), out) {
		part, _ := os.ReadFile(file) // out is a file, or on Spark a folder
		text += string(part)
	}
	if text != "'=n,h_v\n-1,'=1;'@2\n" || len(joined.Warnings) != 1 {
		t.Errorf("got %q, and %q", text, joined.Warnings)
	}
}

func TestWrittenCSVHasNoFormulas(t *testing.T) {
	t.Parallel()
	testWrittenCSVHasNoFormulas(t, options(t))
}
