package expression_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/expr-lang/expr"

	"github.com/darkfork/darkfork/parity/internal/expression"
)

type legs struct {
	Prod any `expr:"prod"`
	Test any `expr:"test"`
}

// tokens lets a case write <a> for a token, and <A> for the same value as another kind.
var tokens = strings.NewReplacer("<a>", "[word:aaaaaaaaaaaaaaaa]", "<A>", "[name:aaaaaaaaaaaaaaaa]", "<b>", "[word:bbbbbbbbbbbbbbbb]")

func legsOf(t *testing.T, prod, test string) legs {
	t.Helper()
	var l legs
	if err := json.Unmarshal([]byte(tokens.Replace(`{"prod":`+prod+`,"test":`+test+`}`)), &l); err != nil {
		t.Fatal(err)
	}
	return l
}

func answer(t *testing.T, source string, l legs) string {
	t.Helper()
	condition, err := expression.Compile(source, legs{})
	if err != nil {
		t.Fatal(err)
	}
	result, err := condition.Eval(l)
	if _, ok := errors.AsType[*expression.HiddenError](err); ok {
		return "unknown"
	}
	if err != nil {
		return "fails"
	}
	return fmt.Sprint(result)
}

func TestAnswersOnHiddenValues(t *testing.T) {
	for _, c := range []struct {
		prod, test string
		want       map[string][]string
	}{
		{`"<a>"`, `"<A>"`, map[string][]string{
			"true":  {`prod == test`, `test != nil`, `test != ""`, `upper(prod) == upper(test)`, `int(test) * 2 == int(prod) * 2`, `prod in [1, test]`, `(test ?? 1) == prod`},
			"false": {`prod != test`, `test == true`, `len(prod) != len(test)`, `false && len(test) > 1`},
			"unknown": {
				`test != "error"`, `test != 5`, `not (test contains "x")`, `test contains "word"`, `test startsWith "["`, `"x" endsWith test`, `test == lower(prod)`,
				`test matches "."`, `test not in ["a"]`, `len(test) > 3`, `test[0] == 91`, `test[1:] != ""`, `prod <= test`, `-test != nil`, `test + "" != ""`,
				`type(test) == "string"`, `string([test]) != ""`, `{(test): 1}.a == nil`, `{a: 1}[test] == nil`, `test not in {a: 1}`, `all(test, true)`,
				`get(test, 0) != nil`, `let x = test; len(x) > 0`, `toJSON($env) != ""`, `now().Format(test) != ""`, `upper(prod) == upper(test) && len(test) > 0`,
			},
			"fails": {`test.name == nil`, `test`},
		}},
		{`"<a>"`, `"<b>"`, map[string][]string{
			"false":   {`prod == test`, `prod in [test]`},
			"unknown": {`upper(prod) == upper(test)`, `len(prod) == len(test)`, `prod < test`},
		}},
		{`{"n":"<a>","l":["<a>","<b>"],"q":1}`, `{"n":"<A>","l":["<b>","<A>"],"q":2}`, map[string][]string{
			"true": {
				`len(prod.l) == len(test.l)`, `prod.l == reverse(test.l)`, `all(prod.l, # in test.l)`, `map(prod.l, [#])[0] == [test.n]`, `"n" in test`,
				`len(prod.n) == len(test.n) && prod.q < test.q`, `lower(prod?.n) == lower(test?.n)`, `prod.x?.y.z == nil`, `sum(prod.l, 1) == 2`,
			},
			"false": {`prod == test`},
			"unknown": {
				`sort(prod.l) == sort(test.l)`, `len(prod.l[0]) == len(test.l[0])`, `toJSON(prod) != toJSON(test)`, `none(test.l, # == "x")`, `join(test.l) != ""`,
				`sortBy(test.l, #)[0] == prod.n`, `len(groupBy(test.l, #)) == 2`, `len(uniq(test.l)) == 2`, `test.l != split("a,b", ",")`,
				`prod.n + string(prod.q) == test.n + string(test.q)`,
			},
			"fails": {`upper(prod) == upper(test)`},
		}},
		{`{"<a>":1,"k":2}`, `{"<A>":1,"k":2}`, map[string][]string{
			"true":    {`prod == test`, `test.k == 2`, `all(keys(prod), prod[#] == test[#])`},
			"unknown": {`test.other == nil`, `test?.other == nil`, `"other" not in test`, `get(test, "other") == nil`, `all(keys(test), len(#) > 0)`},
		}},
		{`"/users/<a>/cart"`, `"/users/<A>/cart"`, map[string][]string{
			"true":    {`prod == test`, `test startsWith "/us"`, `test endsWith "cart"`, `test contains "/cart"`, `test != "/ping"`},
			"false":   {`test startsWith "/admin/users"`, `test endsWith "/checkout"`, `test == "/users/bob"`},
			"unknown": {`test startsWith "/users/b"`, `test endsWith "]/cart"`, `test contains "bob"`, `test contains "name"`, `test != "/users/bob/cart"`},
		}},
	} {
		for want, sources := range c.want {
			for _, source := range sources {
				if got := answer(t, source, legsOf(t, c.prod, c.test)); got != want {
					t.Errorf("%s on %s and %s: got %s, want %s", source, c.prod, c.test, got, want)
				}
			}
		}
	}
}

func TestReadableValuesGetTheLanguagesOwnAnswer(t *testing.T) {
	l := legsOf(t, `{"s":"Ab","n":2,"l":[3,1],"o":[{"k":"x","v":1}],"at":"2026-12-25T10:00:00Z"}`, `{"s":"aB","n":2.5,"l":[1,3],"z":null}`)
	for _, source := range []string{
		`prod.x?.y.z == nil`, `prod.x.y == nil`, `(prod.x?.y ?? 2) == prod.n`, `prod.x?.[0] == nil`, `prod.x?.y[1:] == nil`, `test.z contains "a"`, `prod.n contains "a"`,
		`prod.n in 1..3`, `prod.s in ["Ab"]`, `1 in test.z`, `1 in prod`, `"prod" in $env`, `sort(prod.l) == test.l`, `prod.l[-1] == 1`, `prod.l[5] == 1`, `prod.s[:1] == "A"`,
		`prod.s matches "^A"`, `prod.s matches test.s`, `1 < prod.n < 3`, `reduce(prod.l, #acc + #, 0) == 4`, `sum(prod.o, .v) == 1`, `sum(prod.l) == 4`, `count(prod.l, # > 1) == 1`,
		`sortBy(prod.l, #, "desc") == prod.l`, `groupBy(prod.o, .k).x[0].v == 1`, `first(filter(prod.l, # == 1)) == 1`, `get(prod, "s") == "Ab"`, `split("Ab", ",") == [prod.s]`,
		`date(prod.at).Year() == 2026`, `now() - date(prod.at) > duration("-900000h")`, `date(prod.at).In(timezone("UTC")).Hour() == 10`,
		`date("2026-12-25", "2006-01-02", timezone("UTC")) < date(prod.at)`, `if prod.n > 1 { true } else { false }`, `let a = prod.s; lower(a) == lower(test.s)`,
	} {
		want := "fails"
		if program, err := expr.Compile(source, expr.Env(legs{})); err != nil {
			t.Errorf("%s: %v", source, err)
			continue
		} else if out, err := expr.Run(program, l); err == nil {
			want = fmt.Sprint(out)
		}
		if got := answer(t, source, l); got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}
