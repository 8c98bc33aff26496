package parity_test

import (
	"testing"
)

func TestARuleReadsAsASentence(t *testing.T) {
	for rule, want := range map[string]string{
		`path: $.cash, tolerance: 0.01`:                       "allows $.cash to differ by up to 0.01",
		`route: GET /x, path: $.a, numeric: true, within: 5s`: "compares $.a as a quantity, and allows it to differ in time by up to 5s, on GET /x",
		`path: $.at, within: 0s`:                              "allows $.at to spell the same instant in another way",
		`route: GET /x, ignore: true`:                         "ignores every pair of GET /x",
		`path: 'header:etag', ignore: true`:                   "ignores header:etag",
		`path: $.h, key: [symbol, lot]`:                       "matches the elements in $.h by symbol and lot",
		`path: $.h, test_path: $.data.h`:                      "finds $.h at $.data.h on the test path",
		`path: $, allow_added: true`:                          "allows the test path to add fields to the body",
		`route: POST /x, status: {200: 201}`:                  "allows the test path to answer 201 where production answers 200, on POST /x",
		`path: $.a, equal: test == prod * 100`:                "takes $.a as equal if test == prod * 100",
		`cause: 218aee41, accept: known, until: 2027-03-01`:   "accepts the cause 218aee41 until 2027-03-01: known",
	} {
		checkEqual(t, "rule 1 "+want, run(t, options(t, "rules: [{"+rule+"}]"), lines(pair{})).Rules[0].Sentence)
	}
}

func TestExcusesSayWhatHappened(t *testing.T) {
	withControl := func(p pair, control string) pair {
		p.more = `,"control":{"status":200,"json":` + control + "}"
		return p
	}
	for _, c := range []struct {
		config string
		pair   pair
		want   string
	}{
		{"", withControl(bodies(`"[uuid:0000000000000001]"`, `"[uuid:0000000000000002]"`), `"[uuid:0000000000000003]"`),
			"production gave [uuid:0000000000000003] when asked again (the control leg), so it varies by itself"},
		{"", withControl(bodies(`["a","b","c"]`, `["b","c","a"]`), `["c","a","b"]`),
			"production gave the elements in another order when asked again (the control leg), so their order varies by itself"},
		{"{threshold: 0.5, score: mean}", bodies(`{"a":1,"b":1,"c":1}`, `{"a":2,"b":1,"c":1}`), "the pair's mean delta is within the threshold of 50%"},
	} {
		checkEqual(t, c.want, detailOf(t, c.config, c.pair).Differences[0].ExcuseText)
	}
}

func TestARematchedElementHasItsIndexOnTheTestPath(t *testing.T) {
	p := bodies(`[{"k":"a","in":[{"k":"x"},{"k":"y","n":1}]},{"k":"b"}]`, `[{"k":"b"},{"k":"a","in":[{"k":"y","n":2},{"k":"x"}]}]`)
	r := run(t, options(t, "rules: [{path: $, key: [k]}]"), lines(p))
	for _, d := range append(r.Causes[0].Examples, *r.Results[0].Worst) {
		checkEqual(t, []string{"$[0].in[1].n", "$[1].in[0].n"}, []string{d.Path, d.TestPath})
	}
	checkEqual(t, "", run(t, options(t, ""), lines(bodies(`[1,2]`, `[1,3]`))).Results[0].Worst.TestPath)
}
