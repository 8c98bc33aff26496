package parity_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

// moves writes a test_path rule for each pair of paths.
func moves(paths ...string) (rules string) {
	for i := 0; i < len(paths); i += 2 {
		rules += fmt.Sprintf("{path: %q, test_path: %q},", paths[i], paths[i+1])
	}
	return rules
}

const allowAdded = "{path: $, allow_added: true},"

func xmls(prod, test string) pair { return texts("text/xml", prod, test) }

type shapeCase struct {
	why, rules string
	pair       pair
	causes     string
}

func checkShapes(t *testing.T, cases []shapeCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.why, func(t *testing.T) {
			r := run(t, options(t, "rules: ["+c.rules+"]"), lines(c.pair))
			checkEqual(t, []any{c.causes, c.causes == ""}, []any{causesIn(r), r.Verdict == pass})
		})
	}
}

func TestMovedFields(t *testing.T) {
	var (
		renamed   = moves("$.a", "$.b")
		positions = moves("$.h", "$.data.p")
		values    = moves("$.h[*].v", "$.data.p[*].mv")
		wrapped   = moves("$", "$.data")
		nodes     = moves("$.e[*]", "$.e[*].node")
	)
	checkShapes(t, []shapeCase{
		{"a new name", renamed, bodies(`{"a":100,"z":1}`, `{"z":1,"b":103}`), ""},
		{"which redaction took for another kind", renamed, bodies(`{"a":`+tokenA+`}`, `{"b":"[id:0123456789abcdef]"}`), ""},
		{"but not for another value", renamed, bodies(`{"a":`+tokenA+`}`, `{"b":`+tokenB+`}`), "value $.a"},
		{"a cause has production's path", positions, bodies(`{"h":[{"v":100}]}`, `{"data":{"p":[{"v":110}]}}`), "value $.h[*].v"},
		{"a rule within another", values + positions, bodies(`{"h":[{"s":"A","v":1},null]}`, `{"data":{"p":[{"s":"A","mv":1},null]}}`), ""},
		{"or by itself", values, bodies(`{"h":[{"v":1},{}]}`, `{"data":{"p":[{"mv":1},{}]}}`), ""},
		{"on an empty array", values, bodies(`{"h":[]}`, `{"data":{"p":[]}}`), ""},
		{"which may not be lost", values, bodies(`{"h":[]}`, `{"data":{}}`), "missing $.h"},
		{"an element without the field still counts", moves("$.ids[*]", "$.l[*].id") + allowAdded, bodies(`{"ids":[1]}`, `{"l":[{"id":1},{"x":2}]}`), "added $.ids[*]"},
		{"a map's keys", moves("$.m.*.v", "$.n.*"), bodies(`{"m":{"x":{"v":1},"y":{"v":2}}}`, `{"n":{"y":2,"x":1}}`), ""},
		{"fixed indexes", moves("$.at[1]", "$.y", "$.at[0]", "$.x"), bodies(`{"at":[3,40]}`, `{"x":3,"y":40}`), ""},
		{"two fields swap", moves("$.a", "$.b", "$.b", "$.a"), bodies(`{"a":1,"b":2}`, `{"a":2,"b":1}`), ""},
		{"and must", moves("$.a", "$.b", "$.b", "$.a"), bodies(`{"a":1,"b":2}`, `{"a":1,"b":2}`), "value $.a, value $.b"},

		{"into a wrapper", wrapped, bodies(`[1,2]`, `{"data":[1,2]}`), ""},
		{"out of one", moves("$.data", "$"), bodies(`{"data":{"a":1}}`, `{"a":1}`), ""},
		{"an error that neither wraps", moves("$.data", "$"), bodies(`{"error":"x"}`, `{"error":"x"}`), ""},
		{"the wrapper's other fields are added", wrapped, bodies(`[1]`, `{"data":[1],"meta":{"n":1}}`), "added $.meta"},
		{"and can be allowed", wrapped + allowAdded, bodies(`{"status":"OPEN"}`, `{"status":"ok","data":{"status":"OPEN"}}`), ""},
		{"or stay in place", wrapped + moves("$.meta", "$.meta"), bodies(`{"a":1,"meta":2}`, `{"data":{"a":1},"meta":2}`), ""},
		{"what is left in a wrapper has its name", positions, bodies(`{"h":1}`, `{"data":{"p":1,"extra":{}}}`), "added $.data.extra"},
		{"a wrapper around each element", nodes, bodies(`{"e":[1,2]}`, `{"e":[{"node":1,"cursor":"x"},{"node":2}]}`), "added $.e[*].cursor"},
		{"a wrapper in the array's own place", moves("$.h[*].v", "$.h.items[*].v"), bodies(`{"h":[]}`, `{"h":{"items":[]}}`), ""},
		{"a wrapper that production has too", moves("$.a", "$.m.a"), bodies(`{"a":1,"m":{}}`, `{"m":{"a":1}}`), ""},
		{"whose fields may not be lost", moves("$.a", "$.m.a"), bodies(`{"a":1,"m":{"x":1}}`, `{"m":{"a":1}}`), "missing $.m"},
		{"an optional field in two wrappers", moves("$.m.a", "$.n.a"), bodies(`{"m":{}}`, `{"n":{}}`), ""},

		{"at neither place", renamed, bodies(`{"a":1,"z":1}`, `{"z":1}`), "missing $.a"},
		{"only on the test path", renamed, bodies(`{"z":1}`, `{"z":1,"b":1}`), "added $.a"},
		{"not moved yet", renamed, bodies(`{"a":1}`, `{"a":2}`), "value $.a"},
		{"at both, and wrong at the new", renamed, bodies(`{"a":1}`, `{"a":1,"b":2}`), "added $.a, value $.a"},
		{"at both, and wrong at the old", renamed + allowAdded, bodies(`{"a":1}`, `{"a":2,"b":1}`), "added $.a"},
		{"an alias can be allowed", renamed + allowAdded, bodies(`{"a":1}`, `{"a":1,"b":1}`), ""},
		{"a value in the way is not dropped", moves("$.m.a", "$.a"), bodies(`{"m":{"a":1}}`, `{"m":7,"a":1}`), "added $.m"},
		{"nor is a repeated key", renamed, bodies(`{"a":1}`, `{"b":1,"b":2}`), "added $.b"},

		{"other rules use production's path", positions + values + "{path: $.h, key: [s]}, {path: '$.h[*].v', tolerance: 1}",
			bodies(`{"h":[{"s":"A","v":1},{"s":"B","v":5}]}`, `{"data":{"p":[{"s":"B","mv":6},{"s":"A","mv":1}]}}`), ""},
		{"in any order", "{path: $.h, test_path: $.p, unordered: true}", bodies(`{"h":[1,2]}`, `{"p":[2,1]}`), ""},
		{"the control leg has production's shape", wrapped, withControl(`{"id":"a","n":1}`, `{"data":{"id":"b","n":2}}`, `{"id":"c","n":1}`), "value $.n"},

		{"XML: a repeated element", moves("$.r.h", "$.r.list.p", "$.r.h.v", "$.r.list.p.mv"),
			xmls(`<r><h><v>1</v></h><h><v>2</v></h></r>`, `<r><list><p><mv>1</mv></p><p><mv>9</mv></p></list></r>`), "value $.r.h.v"},
		{"XML: with [*]", moves("$.r.h[*].v", "$.r.p[*].mv"), xmls(`<r><h><v>1</v></h><h><v>2</v></h></r>`, `<r><p><mv>1</mv></p><p><mv>2</mv></p></r>`), ""},
		{"XML: a field of each", moves("$.r.h.v", "$.r.h.mv"), xmls(`<r><h><v>1</v></h><h><v>2</v></h></r>`, `<r><h><mv>1</mv></h><h><mv>2</mv></h></r>`), ""},
		{"XML: values from many elements", moves("$.r.id", "$.r.item.id"), xmls(`<r><id>1</id><id>2</id></r>`, `<r><item><id>1</id></item><item><id>2</id></item></r>`), ""},
		{"XML: an empty list", moves("$.r.hs.h", "$.r.ps.p"), xmls(`<r><hs/></r>`, `<r><ps/></r>`), ""},
		{"XML: a renamed attribute", moves("$.r.id", "$.r.ref"), xmls(`<r id="1"/>`, `<r ref="1"/>`), ""},
		{"XML: an attribute for an element", moves("$.r.cur", "$.r.v['@cur']"), xmls(`<r><v>1</v><cur>X</cur></r>`, `<r><v cur="X">1</v></r>`), ""},
		{"XML: and the reverse", moves("$.r.v['@cur']", "$.r.cur"), xmls(`<r><v cur="X">1</v></r>`, `<r><v>1</v><cur>X</cur></r>`), ""},
		{"XML: half moved", moves("$.r.a", "$.r.b"), xmls(`<r><a>1</a><a>2</a></r>`, `<r><b>1</b><a>2</a></r>`), "added $.r.a, missing $.r.a"},
		{"XML: a new root", moves("$.r", "$.env.r"), xmls(`<r><a>1</a></r>`, `<env><r><a>1</a></r><t>2</t></env>`), "added $.env.t"},
		{"a form", renamed, texts("application/x-www-form-urlencoded", "a=1&a=2", "b=1&b=2"), ""},
		{"a column", moves("$[*].total", "$[*].sum"), texts("text/csv", "sku,total\nA,100\n", "sum,sku\n110,A\n"), "value $[*].total"},
		{"of a table with no rows", moves("$[*].total", "$[*].sum"), texts("text/csv", "sku,total\n", "sku,sum\n"), ""},
		{"HTML keeps its order", moves("$.html.body.div.b", "$.html.body.div.strong"), texts("text/html", "<div><b>x</b><i>y</i><u>z</u></div>", "<div><strong>x</strong><u>z</u><i>y</i></div>"), "order $.html.body.div"},
	})
}

func TestAddedFields(t *testing.T) {
	// Too many elements for unordered to try each against each.
	rows := func(turn int, row string) string {
		return sequence(300, func(i int) string { return strings.ReplaceAll(row, "#", fmt.Sprint((i+turn)%300)) })
	}
	const unordered = "{path: $, unordered: true}"
	checkShapes(t, []shapeCase{
		{"at any depth", allowAdded, bodies(`{"l":[{"a":1},{}]}`, `{"l":[{"a":1,"b":[2]},{"b":3}],"c":{"d":null}}`), ""},
		{"at the path and below only", "{path: $.b, allow_added: true}", bodies(`{"a":1}`, `{"a":1,"b":{"c":2},"d":3}`), "added $.d"},
		{"no lost field", allowAdded, bodies(`{"a":1,"z":1}`, `{"a":1,"b":2}`), "missing $.z"},
		{"no added element", allowAdded, bodies(`{"l":[]}`, `{"l":[{"a":1}]}`), "added $.l[*]"},
		{"no changed type", allowAdded, bodies(`{"a":null}`, `{"a":{"b":1}}`), "type $.a"},
		{"no repeated key", allowAdded, bodies(`{"a":1}`, `{"a":1,"a":2}`), "added $.a"},
		{"XML: new elements and attributes", allowAdded, xmls(`<r><a>1</a></r>`, `<r><a cur="X">1</a><b>1</b><b>2</b></r>`), ""},
		{"XML: no further repeat", allowAdded, xmls(`<r><a>1</a></r>`, `<r><a>1</a><a>1</a></r>`), "added $.r.a"},
		{"XML: no new text", allowAdded, xmls(`<r id="1"/>`, `<r id="1">x</r>`), "added $.r['#text']"},
		{"HTML: no further repeat", allowAdded, texts("text/html", "<ul><li>a</ul>", "<ul title=t><li>a<li>b</ul>"), "added $.html.body.ul.li"},
		{"a new column", allowAdded, texts("text/csv", "a\n1\n", "a,b\n1,2\n"), ""},
		{"of a table with no rows", allowAdded, texts("text/csv", "a\n", "a,b\n"), ""},
		{"in any order", allowAdded + unordered, bodies("["+rows(0, `{"s":"S#"}`)+"]", "["+rows(7, `{"s":"S#","new":#}`)+"]"), ""},
		{"if some of production's elements have it", allowAdded + unordered,
			bodies(`[{"s":"X","new":"n"},`+rows(0, `{"s":"S#"}`)+"]", "["+rows(7, `{"s":"S#","new":"n#"}`)+`,{"s":"X","new":"n"}]`), ""},
		{"XML in any order", allowAdded + unordered, xmls("<r><!--"+rows(0, `--><s>S#</s><!--`)+"--></r>", "<r><!--"+rows(7, `--><s n="#">S#</s><!--`)+"--></r>"), ""},
	})
}

func TestANewShapeDoesNotThinAMean(t *testing.T) {
	o := options(t, "{score: mean, rules: ["+moves("$", "$.data")+allowAdded+"{status: {200: 201}}]}")
	p := pair{prod: jsonLeg(`{"a":1,"b":1}`), test: `"status":201,"json":{"data":{"a":1,"b":2,"c":[1,2,3]},"meta":[1,2]}`}
	checkDelta(t, run(t, o, lines(p)), 0.5, fail)
}

func TestIntendedOutcomes(t *testing.T) {
	for _, c := range []struct{ why, status, prod, test, want string }{
		{"an intended status", "200: 201", okLeg, `"status":201,"json":1`, "success"},
		{"with a key as JSON has it", `"200": 201`, okLeg, `"status":201,"json":1`, "success"},
		{"the bodies are still compared", "200: 201", okLeg, `"status":201,"json":2`, "value $ 1 2"},
		{"production's own status is no failure", "200: 201", okLeg, okLeg, "success"},
		{"a third is", "200: 201", okLeg, `"status":202,"json":1`, "status $ 200 202"},
		{"as is the reverse", "200: 201", `"status":201,"json":1`, okLeg, "status $ 201 200"},
		{"gRPC's names", "INVALID_ARGUMENT: grpc NOT_FOUND", grpcLeg("3", "no"), grpcLeg("5", "no"), "same error"},
		{"an error that leaves its 200", "graphql BAD_USER_INPUT: 400", jsonLeg(graphQLError("BAD_USER_INPUT")), `"status":400,"json":` + graphQLError("BAD_USER_INPUT"), "same error"},
		{"two refusals still prove nothing", "401: 403", `"status":401`, `"status":403`, "test 403"},
		{"nor do two failures", "500: 503", `"status":500`, `"status":503`, "prod 5xx"},
		{"nor does an intended failure", "OK: UNAVAILABLE", grpcLeg("0", ""), grpcLeg("14", ""), "test grpc UNAVAILABLE"},
	} {
		t.Run(c.why, func(t *testing.T) {
			o := options(t, "rules: [{route: GET /x, status: {"+c.status+"}}]")
			checkEqual(t, c.want, fateOf(run(t, o, lines(pair{prod: c.prod, test: c.test}))))
		})
	}
}

func TestRulesOnANewShapeAreCredited(t *testing.T) {
	o := options(t, "rules: ["+moves("$.a", "$.b", "$.z", "$.typo")+allowAdded+"{status: {200: 201}}, {status: {404: 410}}]")
	r := run(t, o, lines(pair{prod: jsonLeg(`{"a":1,"z":1}`), test: `"status":201,"json":{"b":1,"c":2,"z":1}`}))
	var got []string
	for _, e := range r.Rules {
		got = append(got, fmt.Sprintf("%t %d: %s", e.Matched, e.Pairs, fieldsIn(e.Hid)))
	}
	checkEqual(t, []string{"true 1: moved $.a 1", "false 0: ", "true 1: added $.c 1", "true 1: status $ 1", "false 0: "}, got)
}

func TestSuggestionsForANewShape(t *testing.T) {
	// In each of 20 pairs, # is another number.
	each := func(p pair) (all []string) {
		for i := range 20 {
			fill := strings.NewReplacer("#", fmt.Sprint(20+7*i)).Replace
			all = append(all, pair{prod: fill(p.prod), test: fill(p.test), more: p.more}.clients(1)...)
		}
		return all
	}
	answering := func(status int) pair { return pair{test: fmt.Sprintf(`"status":%d,"json":1`, status)} }
	for _, c := range []struct {
		why   string
		lines []string
		want  []string // the rules of each round, once those before are pasted; the run then passes
	}{
		{"a status", each(answering(201)), []string{`status: {200: 201}`}},
		{"a new field", each(bodies(`{"l":[{"a":1}]}`, `{"l":[{"a":1,"b":#}]}`)), []string{`path: "$.l[*].b", allow_added: true`}},
		{"new names", each(bodies(`{"is_open":true,"total":#}`, `{"isOpen":true,"sum":#}`)),
			[]string{`path: "$.is_open", test_path: "$.isOpen"; path: "$.total", test_path: "$.sum"`}},
		{"a wrapper", each(bodies(`{"a":#,"b":"x"}`, `{"data":{"a":#,"b":"x"}}`)), []string{`path: "$", test_path: "$.data"`}},
		{"around an array", each(bodies(`[#]`, `{"data":[#],"page":1}`)), []string{`path: "$", test_path: "$.data"`, `path: "$.page", allow_added: true`}},
		{"a lost wrapper", each(bodies(`{"data":{"a":#}}`, `{"a":#}`)), []string{`path: "$.data", test_path: "$"`}},
		{"all at once", each(pair{prod: jsonLeg(`{"h":[{"s":"A","v":#}]}`), test: `"status":201,"json":{"data":{"p":[{"s":"A","mv":#,"new":true}]}}`}), []string{
			`status: {200: 201}`, `path: "$.h", test_path: "$.data.p"`, `path: "$.h[*].v", test_path: "$.data.p[*].mv"`, `path: "$.h[*].new", allow_added: true`,
		}},
		{"noise in what moved", each(withControl(`{"m":{"at":"a","v":1}}`, `{"n":{"at":"b","v":1}}`, `{"m":{"at":"c","v":1}}`)), []string{`path: "$.m", test_path: "$.n"`}},
		{"a value that is often ambiguous", append(each(bodies(`{"a":#,"b":1#}`, `{"x":#,"y":1#}`)), each(bodies(`{"a":0,"b":0}`, `{"x":0,"y":0}`))...),
			[]string{`path: "$.a", test_path: "$.x"; path: "$.b", test_path: "$.y"`}},
		{"XML", each(xmls(`<r><h><v>#</v></h><h><v>2</v></h></r>`, `<r><h><mv>#</mv></h><h><mv>2</mv></h></r>`)), []string{`path: "$.r.h.v", test_path: "$.r.h.mv"`}},
		{"CSV", each(texts("text/csv", "sku,total\nA,#\n", "sku,sum\nA,#\n")), []string{`path: "$[*].total", test_path: "$[*].sum"`}},

		{"no status towards an error", each(answering(404)), nil},
		{"nor one inside a 200", each(pair{test: jsonLeg(rpcError("7"))}), nil},
		{"nor a rare one", append(each(pair{}), answering(204).line()), nil},
		{"no move to other values", each(bodies(`{"total":#}`, `{"sum":1#}`)), nil},
		{"nor to a near one", each(bodies(`{"total":#.5}`, `{"score":#.6}`)), nil},
		{"nor if only the first element agrees", each(bodies(`[{"a":#},{"a":2}]`, `[{"b":#},{"b":3}]`)), nil},
		{"nor if an element is added", each(bodies(`{"a":[#]}`, `{"b":[#,2]}`)), nil},
		{"nor if half of the pairs differ", append(each(bodies(`{"a":#}`, `{"b":#}`)), each(bodies(`{"a":#}`, `{"b":1#}`))...), nil},
		{"nor by chance", each(bodies(`{"open":true}`, `{"beta":true}`)), nil},
		{"no added element", each(bodies(`[1]`, `[1,2]`)), nil},
		{"no added errors", each(bodies(`{"a":1}`, `{"a":1,"errors":["x"]}`)), nil},
		{"no rare field", append(each(pair{}), bodies(`{}`, `{"debug":1}`).line()), nil},
	} {
		t.Run(c.why, func(t *testing.T) {
			var pasted, rounds []string
			r := run(t, parity.Options{Suggest: true}, c.lines)
			for r.Verdict == fail && len(r.Suggestions) > 0 && len(rounds) <= len(c.want) {
				var rules []string
				for _, s := range r.Suggestions {
					pasted = append(pasted, s.Rule)
					rules = append(rules, strings.TrimSuffix(strings.TrimPrefix(s.Rule, `{route: "GET /x", `), "}"))
				}
				rounds = append(rounds, strings.Join(rules, "; "))
				o := options(t, "rules: ["+strings.Join(pasted, ",")+"]")
				o.Suggest = true
				r = run(t, o, c.lines)
			}
			checkEqual(t, []any{c.want, c.want != nil}, []any{rounds, r.Verdict == pass})
		})
	}
}
