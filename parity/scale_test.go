package parity_test

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
)

// An awkwardPair would take quadratic time or worse to compare naively.
type awkwardPair struct {
	name, options string
	pair          pair
	verdict       parity.Verdict
}

func awkwardPairs(n int) []awkwardPair {
	list := func(format string, value func(i int) int) string {
		return sequence(n, func(i int) string { return fmt.Sprintf(format, value(i)) })
	}
	up := func(i int) int { return 1000 + i }
	down := func(i int) int { return 999 + n - i }
	shifted := func(i int) int { return down(i) + 1 }
	arrays := func(prod, test string) pair { return bodies("["+prod+"]", "["+test+"]") }
	const (
		holding    = `{"s":"S%[1]d","v":%[1]d}`
		anyOrder   = "rules: [{path: $, unordered: true}]"
		bySymbol   = "rules: [{path: $, key: [s]}]"
		everyEqual = "rules: [{path: '$..*', equal: upper(prod) == upper(test)}]"
	)
	xml := func(value func(int) int) string {
		return "<r>" + strings.ReplaceAll(list(`<h s="S%[1]d" v="%[1]d"/>`, value), ",", "") + "</r>"
	}
	comb := func(leaf string) string {
		return strings.Repeat("[0,", 999) + `"` + strings.Repeat("x", n) + leaf + `"` + strings.Repeat("]", 999)
	}
	grid := func(leg string) string {
		return "[" + sequence(max(n/25, 500), func(i int) string {
			return "[" + sequence(25, func(j int) string { return fmt.Sprintf(`"%s%d"`, leg, 25*i+j) }) + "]"
		}) + "]"
	}
	return []awkwardPair{
		{"keys in another order", "", bodies("{"+list(`"k%d":1`, up)+"}", "{"+list(`"k%d":1`, down)+"}"), pass},
		{"one key repeated", "", bodies(`{"a":0,`+list(`"k":%d`, up)+"}", "{"+list(`"k":%d`, up)+`,"a":0}`), pass},
		{"keyed", bySymbol, arrays(list(holding, up), list(holding, down)), pass},
		{"unordered objects", anyOrder, arrays(list(holding, up), list(holding, down)), pass},
		{"unordered and all a little off", anyOrder, arrays(list("%d.5", up), list("%d.5", shifted)), pass},
		{"unordered and all far off", anyOrder, arrays(list("%d", up), list("-%d", up)), fail},
		{"unordered and all unlike", anyOrder, arrays(list(`"a%d"`, up), list(`"b%d"`, up)), fail},
		{"reordered, with no rule", "", arrays(list(holding, up), list(holding, down)), fail},
		{"shuffled on every leg", "", withControl("["+list(holding, up)+"]", "["+list(holding, down)+"]", "["+list(holding, down)+"]"), pass},
		{"noise in arrays within arrays", "", withControl(grid("p"), grid("t"), grid("c")), pass},
		{"shuffled, with no effort left to see it", "", withControl(`{"a":`+comb("a")+`,"b":[1,20]}`, `{"a":`+comb("a")+`,"b":[0,0]}`, `{"a":`+comb("b")+`,"b":[20,1]}`), fail},
		{"the first element lost", "", arrays(`{"s":"","v":0},`+list(holding, up), list(holding, up)), fail},
		{"keyed XML", "rules: [{path: $.r.h, key: [s]}]", texts("text/xml", xml(up), xml(down)), pass},
		{"a field of each element moved", "rules: [" + moves("$[*].v", "$.l[*].w") + "]", bodies("["+list(holding, up)+"]", `{"l":[`+list(`{"w":%[1]d,"s":"S%[1]d"}`, up)+"]}"), fail},
		{"a map's entries moved", "rules: [" + moves("$.*", "$.m.*") + "]", bodies("{"+list(`"k%d":1`, up)+"}", `{"m":{`+list(`"k%d":1`, down)+"}}"), pass},
		{"fields added", "rules: [" + allowAdded + "]", bodies("{"+list(`"k%d":1`, up)+"}", "{"+list(`"n%[1]d":1,"k%[1]d":1`, up)+"}"), pass},
		{"a mean on the threshold", "score: mean", arrays(list("%d00.0", up), list("%d", func(i int) int { return 105 * up(i) })), pass},
		{"long numbers", "", bodies(strings.Repeat("1", 10*n)+".1", strings.Repeat("1", 10*n)+".2"), fail},
		{"deep", "", bodies(comb("a"), comb("b")), fail},
		{"deep and unordered", anyOrder, bodies(comb("a"), comb("b")), fail},
		{"deep with an expression", everyEqual, bodies(comb("a"), comb("b")), fail},
	}
}

func BenchmarkAwkwardPairs(b *testing.B) {
	for _, c := range awkwardPairs(100_000) {
		b.Run(c.name, func(b *testing.B) {
			o, stored := options(b, c.options), lines(c.pair)
			b.SetBytes(int64(len(stored[0])))
			for b.Loop() {
				if r := run(b, o, stored); r.Verdict != c.verdict {
					b.Fatalf("got %s, want %s", r.Verdict, c.verdict)
				}
			}
		})
	}
}

// portfolio returns an answer of about 2 KB.
func portfolio(total string) string {
	return `{"currency":"USD","asOf":"2026-12-24T21:00:00Z","total":` + total + `,"cash":3120.18,"holdings":[` + sequence(13, func(i int) string {
		return fmt.Sprintf(`{"symbol":"FUND%d","description":"Broad Market Index Fund","shares":812.441,"price":141.27,"value":114773.54,"costBasis":80211.9,"weight":0.278}`, i)
	}) + `],"allocation":{"stocks":0.6956,"bonds":0.2969,"cash":0.0075}}`
}

// benchmarkLake scores ten pairs of each client, on five routes. Every pair
// differs in one number, and half of the clients fail.
func benchmarkLake(b *testing.B, o parity.Options, clients int) {
	var rest [2]string // of a line, after its id, client and route
	for i, total := range []string{"412870.56", "512870.55"} {
		_, rest[i], _ = strings.Cut(bodies(portfolio("412870.55"), portfolio(total)).line(), `"GET /x"`)
	}
	const head = `{"v":1,"kind":"pair","id":"%026d","time":"` + friday + `","client":"[client:%016x]","route":"GET /clients/{id}/%d"%s` + "\n"
	b.SetBytes(int64(10 * clients * len(fmt.Sprintf(head, 0, 0, 0, rest[0]))))
	for b.Loop() {
		r, w := io.Pipe()
		go func() {
			out := bufio.NewWriterSize(w, 1<<16)
			for i := range 10 * clients {
				fmt.Fprintf(out, head, i, i%clients, i/clients%5, rest[i%2])
			}
			w.CloseWithError(out.Flush())
		}()
		result, err := parity.Run(b.Context(), lake.FromReader("input", r), o)
		if err != nil || result.Pairs.Compared != 10*clients || o.Score == "" && result.Clients.Fail != clients/2 {
			b.Fatal(err, result)
		}
	}
}

func BenchmarkLake(b *testing.B) {
	for _, c := range [][2]string{
		{"defaults", ""},
		{"mean", "score: mean"},
		{"rules", "rules: [{path: $..requestId, ignore: true}, {path: $.holdings, key: [symbol]}, {path: $.cash, tolerance: 0.01}]"},
	} {
		b.Run(c[0], func(b *testing.B) { benchmarkLake(b, options(b, c[1]), 2000) })
	}
}

// BenchmarkLargeLake is for watching the memory of 1,500,000 pairs.
func BenchmarkLargeLake(b *testing.B) { benchmarkLake(b, parity.Options{}, 150_000) }
