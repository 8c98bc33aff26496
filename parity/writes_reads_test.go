package parity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

func playedRead(more string) write {
	return write{playback: "played", read: true, route: "GET /p/{id}", sent: "none", alike: more}
}

func TestAPlayedReadMustHaveProductionsIDsOrMintedOnes(t *testing.T) {
	order, itsTwin, another := tokenNumbered("number", 121), tokenNumbered("number", 9001), tokenNumbered("number", 9002)
	noID := fmt.Sprintf(`,"alike":[{"prod":%q,"test":%q,"how":"no_id"}]`, order, another)
	const wrong = "fail; value read:payments GET /p/{id} "
	for _, c := range []struct{ why, rule, prod, test, more, want string }{
		{"a minted id", "", "/p/" + order, "/p/" + itsTwin, "", "pass"},
		{"another", "", "/p/" + order, "/p/" + another, "", wrong + "url"},
		{"in the query", "", "/p?id=" + order, "/p?id=" + another, "", wrong + "query:id"},
		{"a rule", "{path: 'read:payments url', ignore: true}", "/p/" + order, "/p/" + another, "", "pass"},
		{"but none on writes", "{path: 'write:payments', ignore: true}", "/p/" + order, "/p/" + another, "", wrong + "url"},
		{"what the tap knows to be no id", "", "/p?sig=" + order, "/p?sig=" + another, noID, "pass"},
		{"a field that only one has", "", "/p/" + order + "?_=1", "/p/" + itsTwin, "", "pass"},
	} {
		t.Run(c.why, func(t *testing.T) {
			read := playedRead(fmt.Sprintf(`,"played_for":{"method":"GET","url":%q}%s`, c.prod, c.more)).at(c.test)
			r := run(t, options(t, "rules: ["+c.rule+"]"), pair{}.withWrites(read), mints(121, 9001))
			checkEqual(t, c.want, outcomeOfWrites(r))
		})
	}
}

func TestAWriteForAnotherAccountFails(t *testing.T) {
	with := func(w write, name string, id int) write {
		w.sent = fmt.Sprintf(`{},"headers":{%q:[%q]}`, name, tokenNumbered("word", id))
		return w
	}
	for _, c := range []struct {
		header, rule string
		id           int
		want         string
	}{
		{"stripe-account", "", 7, "fail; value header:stripe-account"},
		{"x-tenant-id", "", 7, "fail; value header:x-tenant-id"},
		{"x-tenant-id", "", 9001, "pass"},
		{"x-tenant-id", "{path: 'write:header:X-Tenant-Id', ignore: true}", 7, "pass"},
		{"user-agent", "", 7, "pass"},
	} {
		writes := pair{}.withWrites(with(kept(""), c.header, 121), with(played(""), c.header, c.id))
		checkEqual(t, c.want, outcomeOfWrites(run(t, options(t, "rules: ["+c.rule+"]"), writes, mints(121, 9001))))
	}
}

func TestATapsOwnWaitingIsNotTheTestPathsLatency(t *testing.T) {
	for _, c := range []struct {
		why     string
		holds   [][2]int
		median  float64
		verdict parity.Verdict
	}{
		{"it is slow by itself", nil, 3000, parity.Fail},
		{"the tap held it", [][2]int{{0, 2990}}, 10, pass},
		{"twice", [][2]int{{0, 2000}, {2000, 900}}, 100, pass},
		{"two at once count once", [][2]int{{0, 1400}, {100, 1400}}, 1500, parity.Fail},
		{"it did not wait for this one", [][2]int{{0, 5000}}, 3000, parity.Fail},
	} {
		t.Run(c.why, func(t *testing.T) {
			var reads []write
			for _, h := range c.holds {
				reads = append(reads, playedRead(fmt.Sprintf(`,"held":{"after_ms":%d,"ms":%d}`, h[0], h[1])))
			}
			r := run(t, parity.Options{}, pair{prod: `"status":200,"ms":10`, test: `"status":200,"ms":3000`}.withWrites(reads...))
			checkEqual(t, []any{c.median, c.verdict}, []any{r.Routes[0].Test.P50, r.Verdict})
		})
	}
}

func TestARuleIsSuggestedForAWritesOwnUUID(t *testing.T) {
	sent := func(n int) string {
		return strings.ReplaceAll(`{"id":U,"eventId":U,"customerId":U,"customer":{"id":U}}`, "U", `"`+tokenNumbered("uuid", n)+`"`)
	}
	var rules []string
	for _, s := range run(t, parity.Options{Suggest: true}, pair{}.withWrites(kept(sent(1)), played(sent(2))), pair{}.repeat(5)).Suggestions {
		rules = append(rules, s.Rule)
	}
	slices.Sort(rules)
	const rule = `{route: "GET /x", path: "write:payments POST /charges $.%s", ignore: true}`
	checkEqual(t, []string{fmt.Sprintf(rule, "eventId"), fmt.Sprintf(rule, "id")}, rules)
}
