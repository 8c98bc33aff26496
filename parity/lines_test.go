package parity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

func detailOf(t testingT, config string, p pair) parity.PairDetail {
	t.Helper()
	o := options(t, config)
	o.Client = "a"
	return run(t, o, lines(p)).Client.Pairs[0]
}

// sideBySide writes each row as its mark, the indexes of its differences, its sides and its note.
func sideBySide(d parity.PairDetail) string {
	var text string
	for _, l := range d.Lines {
		row := map[parity.LineMark]string{parity.LineCounts: "!", parity.LineExcused: "~", parity.LineDiffers: "?"}[l.Mark]
		for _, i := range l.Differences() {
			row += fmt.Sprint(i)
		}
		row = fmt.Sprintf("%-3s%s", row, l.Prod)
		if l.Test != l.Prod {
			row += " | " + strings.TrimSpace(l.Test)
		}
		if l.Note != "" {
			row += " // " + l.Note
		}
		text += "\n" + strings.TrimRight(row, " ")
	}
	return text
}

func TestBodiesSideBySide(t *testing.T) {
	for _, c := range []struct {
		name, config string
		pair         pair
		want         string
	}{
		{"numbers keep their spelling, and keys are matched in any order", "",
			bodies(`{"a":1.50,"b":100.0,"c":[],"d":{"x":1}}`, `{"b":100.1,"new":true,"c":[],"a":1.5}`), `
   {
     "a": 1.50 | "a": 1.5
~2   "b": 100.0 | "b": 100.1
!1  | "new": true
     "c": []
!0   "d": { |
!0     "x": 1 |
!0   } |
   }`},
		{"a key rule", "rules: [{path: $, key: [s]}]",
			bodies(`[{"s":"A","n":1},{"s":"B","n":2}]`, `[{"s":"B","n":9},{"s":"A","n":1}]`), `
~1 [ // in another order on the test path
     { // [0], which is [1] on the test path
       "s": "A"
       "n": 1
     }
     { // [1], which is [0] on the test path
       "s": "B"
!0     "n": 2 | "n": 9
     }
   ]`},
		{"an order that counts marks what is out of place", "", bodies(`["a","b","c"]`, `["b","a","c"]`), `
!0 [ // in another order on the test path
!0   "a" // [0], which is [1] on the test path
!0   "b" // [1], which is [0] on the test path
     "c"
   ]`},
		{"an added line does not shift the others", "", texts(plain, "a\n\nb\nc", "a\nnew\n\nb\nc"), `
   a
!0  | new
     // [1], which is [2] on the test path
   b // [2], which is [3] on the test path
   c // [3], which is [4] on the test path`},
		{"a moved field stands at production's place, and what it left behind follows", "rules: [{path: $.h, test_path: $.data.p}]",
			bodies(`{"h":[1,2]}`, `{"data":{"p":[1,3],"page":1}}`), `
   {
~2   "h": [
       1
!0     2 | 3
     ]
   }
!1  | "page": 1 // at $.data.page`},
		{"XML", "", texts("text/xml", `<r id="1"><n>5</n><h>a</h><h>b</h></r>`, `<r id="2"><n unit="x">5</n><h>a</h></r>`), `
   <r>
!0   @id="1" | @id="2"
     <n>
!1  | @unit="x"
       5
     </n>
     <h>a</h>
!2   <h>b</h> |
   </r>`},
		{"a page keeps its order", "", texts(html, `<p>a</p><h1>b</h1><p>c</p>`, `<p>a</p><h1>b</h1><hr><p>d</p>`), `
   <html>
     <head></head>
     <body>
       <p>a</p>
       <h1>b</h1>
!1  | <hr></hr>
!0     <p>c</p> | <p>d</p>
     </body>
   </html>`},
		{"a form", "", texts("application/x-www-form-urlencoded", "a=1&b=x+y", "b=x%20y&a=2"), `
!0 a=1 | a=2
   b=x y`},
		{"CSV", "", texts(csv, "s,n\nA,1.10", "n,s\n2.20,A"), `
   [
     {
       "s": "A"
!0     "n": 1.10 | "n": 2.20
     }
   ]`},
		{"JSON lines, and one line that was stored as JSON", "", pair{prod: textLeg(jsonLines, "[]\n{}\n"), test: `"status":200,"json":[]`}, `
   [
     []
!0   {} |
   ]`},
		{"protobuf", "", pair{prod: `"status":200,"format":"protobuf","json":{"1":5}`, test: `"status":200,"format":"protobuf","json":{"1":9}`}, `
   {
!0   "1": 5 | "1": 9
   }`},
		{"digests", "", pair{prod: `"status":200,"digest":"aa","size":1200`, test: `"status":200,"digest":"bb"`}, `
!0 1,200 bytes, stored as a digest: aa | stored as a digest: bb`},
		{"a changed type", "", bodies(`{"a":[1],"b":1}`, `{"a":null,"b":1}`), `
   {
!0   "a": [ | "a": null
!0     1 |
!0   ] |
     "b": 1
   }`},
		{"unlike bodies", "", pair{prod: `"status":200,"json":{"a":1}`, test: textLeg(plain, "oops")}, `
!0 { | oops
!0   "a": 1 |
!0 } |`},
		{"a missing body", "", pair{prod: `"status":200,"json":1`, test: `"status":200`}, `
!0 1 |`},
		{"no bodies", "", pair{prod: `"status":204`, test: `"status":204`}, ``},
		{"an error's body is not compared", "", pair{prod: `"status":200,"json":{"a":1}`, test: `"status":500,"json":{"error":"x"}`}, `
   {
?    "a": 1 |
?   | "error": "x"
   }`},
		{"nor is that of an ignored route", "rules: [{route: GET /x, ignore: true}]", bodies(`1`, `2`), `
?  1 | 2`},
		{"equal values that a rule rejects", "rules: [{path: $.a, equal: test == prod * 100}]", bodies(`{"a":1}`, `{"a":1}`), `
   {
!0   "a": 1
   }`},
		{"a header's difference marks no row", "", pair{prod: okLeg + `,"headers":{"allow":["GET"]}`}, `
   1`},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := sideBySide(detailOf(t, c.config, c.pair)); got != c.want {
				t.Errorf("got%s\nwant%s", got, c.want)
			}
		})
	}
}

func listOfNumbers(n int, value func(i int) int) string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf(`{"id":%d,"total":%d}`, i, value(i))
	}
	return "[" + strings.Join(all, ",") + "]"
}

func TestARowPastTheListedDifferencesIsMarked(t *testing.T) {
	p := bodies(listOfNumbers(300, func(int) int { return 1 }), listOfNumbers(300, func(int) int { return 2 }))
	count := func(d parity.PairDetail, mark parity.LineMark) (marked, listed int) {
		for _, l := range d.Lines {
			if l.Mark == mark {
				marked, listed = marked+1, listed+len(l.Differences())
			}
		}
		return marked, listed
	}
	d := detailOf(t, "", p)
	marked, listed := count(d, parity.LineCounts)
	checkEqual(t, []any{"fail", 300, 200}, []any{d.Outcome, marked, listed})

	d = detailOf(t, "rules: [{cause: "+d.Differences[0].Cause+", accept: known, until: 2027-03-01}]", p)
	marked, listed = count(d, parity.LineExcused)
	checkEqual(t, []any{"pass", 300, 200}, []any{d.Outcome, marked, listed})
}

func TestALargeBodyIsCutAroundItsDifferences(t *testing.T) {
	const n, changed = 20_000, 19_000
	d := detailOf(t, "", bodies(listOfNumbers(n, func(int) int { return 1 }), listOfNumbers(n, func(i int) int { return 1 + 1/(1+(i-changed)*(i-changed)) })))
	at := slices.IndexFunc(d.Lines, func(l parity.Line) bool { return l.Difference == 0 })
	if at < 0 || len(d.Lines) > 50_100 {
		t.Fatalf("the difference is in row %d of %d", at, len(d.Lines))
	}
	checkEqual(t, `    "id": 19000`, d.Lines[at-1].Prod)
	checkEqual(t, parity.Line{Prod: "  … 996 more not shown", Test: "  … 996 more not shown", Difference: -1, Cut: true}, d.Lines[len(d.Lines)-2])

	long := strings.Repeat("é", 100_000)
	l := detailOf(t, "", bodies(`"`+long+`A`+long+`"`, `"`+long+`B`+long+`"`)).Lines[0]
	if !l.Cut || len(l.Prod) > 21_000 || !strings.Contains(l.Prod, "éAé") || !strings.Contains(l.Test, "éBé") || l.Note != "a part of 400,001 bytes" {
		t.Errorf("a long value has %d bytes, and the note %q", len(l.Prod), l.Note)
	}
}

func TestAPairHasItsAnswers(t *testing.T) {
	d := detailOf(t, "", pair{
		prod: `"status":200,"headers":{"Vary":["a","b"],"age":["1"]},"json":{"a":1}`, test: `"status":500,"text":"no such table"`,
		more: `,"control":{"status":200,"ms":3,"json":"same"}`,
	})
	checkEqual(t, parity.Answer{Status: 200, Headers: []parity.Header{{Name: "age", Value: "1"}, {Name: "vary", Value: "a"}, {Name: "vary", Value: "b"}}, Body: `{"a":1}`}, d.Prod)
	checkEqual(t, parity.Answer{Status: 500, Body: "no such table"}, d.Test)
	checkEqual(t, &parity.Answer{Status: 200, MS: 3}, d.Control)
	checkEqual(t, parity.Answer{Status: 200}, detailOf(t, "", bodies("1", "2")).Test)
}
