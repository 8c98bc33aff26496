package parity_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/redact"
)

// A call describes a call record. Empty fields get defaults.
type call struct{ leg, route, url, sent, answer string }

func (c call) line(pairID string) string {
	return fmt.Sprintf(`{"v":1,"kind":"call","id":%q,"time":%q,"pair":%q,"leg":%q,"service":"pricing","route":%q,"request":{"method":"POST","url":%q,"json":%s},"response":{%s}}`,
		newID(), friday, pairID, c.leg, cmp.Or(c.route, "POST /quote"), cmp.Or(c.url, "/quote"), cmp.Or(c.sent, "{}"), cmp.Or(c.answer, okLeg))
}

// withCalls returns a pair like p for each of n new clients, each followed by the calls.
func (p pair) withCalls(n int, calls ...call) []string {
	var all []string
	for range n {
		p.id = newID()
		all = append(all, p.clients(1)...)
		for _, c := range calls {
			all = append(all, c.line(p.id))
		}
	}
	return all
}

func describeCall(d parity.CallDifference) string {
	return strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s %s", d.Part, d.Kind, d.Path, d.Prod, d.Test)), " ")
}

func callsIn(differences []parity.CallDifference) string {
	var all []string
	for _, d := range differences {
		all = append(all, describeCall(d)+map[bool]string{true: " (usual)"}[d.Usual])
	}
	return strings.Join(all, "; ")
}

var failing = pair{test: differentLeg}

func TestTheCallsOfAFailingClientAreCompared(t *testing.T) {
	priced := func(leg, price string) call { return call{leg: leg, answer: `"status":200,"json":{"p":` + price + `}`} }
	for _, c := range []struct {
		why   string
		calls []call
		want  string
	}{
		{"alike", []call{{leg: "prod"}, {leg: "test"}}, ""},
		{"a request must be exact", []call{{leg: "prod", sent: `{"n":100}`}, {leg: "test", sent: `{"n":101}`}}, "request value $.n 100 101"},
		{"its query goes field by field", []call{{leg: "prod", url: "/quote?a=1&ccy=USD"}, {leg: "test", url: "/quote?ccy=EUR&a=1"}}, `request value query:ccy "USD" "EUR"`},
		{"its path counts", []call{{leg: "prod", url: "/quote/1"}, {leg: "test", url: "/quote/2"}}, `request value url "/quote/1" "/quote/2"`},
		{"an answer has the threshold", []call{priced("prod", "100"), priced("test", "105")}, ""},
		{"and can pass it", []call{priced("prod", "100"), priced("test", "106")}, "answer value $.p 100 106"},
		{"unless the control leg's does too", []call{priced("prod", "100"), priced("test", "106"), priced("control", "90")}, ""},
		{"a status", []call{{leg: "prod"}, {leg: "test", answer: `"status":503`}}, "answer status $ 200 503"},
		{"a missing call", []call{{leg: "prod"}, {leg: "prod", route: "GET /fx", url: "/fx"}, {leg: "test"}}, `call missing "/fx"`},
		{"a repeated one", []call{{leg: "prod"}, {leg: "test"}, {leg: "test"}}, `call added "/quote"`},
		{"their order is free", []call{{leg: "prod", sent: "1"}, {leg: "prod", sent: "2"}, {leg: "test", sent: "2"}, {leg: "test", sent: "1"}}, ""},
		{"what was not kept may be alike", []call{{leg: "prod"}, {leg: "test", answer: `"error":"too_large"`}}, ""},
		{"a request id comes last", []call{{leg: "prod", sent: `{"requestId":"9f2c41","n":1}`}, {leg: "test", sent: `{"requestId":"77b1cc","n":2}`}},
			`request value $.n 1 2; request value $.requestId "9f2c41" "77b1cc" (usual)`},
	} {
		t.Run(c.why, func(t *testing.T) {
			checkEqual(t, c.want, callsIn(run(t, parity.Options{}, failing.withCalls(1, c.calls...)).Results[0].Calls))
		})
	}
}

func TestALikelyCauseSetsFailingPairsApart(t *testing.T) {
	sent := func(prod, test string) []call { return []call{{leg: "prod", sent: prod}, {leg: "test", sent: test}} }
	usual, wrong := sent(`{"agent":"v1","ccy":"USD"}`, `{"agent":"v2","ccy":"USD"}`), sent(`{"agent":"v1","ccy":"USD"}`, `{"agent":"v2","ccy":"EUR"}`)
	r := run(t, parity.Options{}, pair{}.withCalls(20, usual...),
		bodies(`{"total":1}`, `{"total":2}`).withCalls(10, wrong...), bodies(`{"name":"a"}`, `{"name":"b"}`).withCalls(5, usual...))

	likely := r.Causes[0].LikelyCause
	checkEqual(t, []any{`request value $.ccy "USD" "EUR"`, 10, 10, 0, 20},
		[]any{describeCall(likely.CallDifference), likely.Failing, likely.FailingSeen, likely.Passing, likely.PassingSeen})
	checkEqual(t, (*parity.LikelyCause)(nil), r.Causes[1].LikelyCause)
	checkEqual(t, `request value $.ccy "USD" "EUR"; request value $.agent "v1" "v2" (usual)`, callsIn(r.Results[0].Calls))
}

func TestCallsChangeNoVerdict(t *testing.T) {
	dropped := tally(friday, `"process":"tap","counts":"calls","seen":900,"recorded":100,"dropped":800`)
	r := run(t, parity.Options{}, pair{}.withCalls(3, call{leg: "prod"}, call{leg: "test", answer: `"status":500`}), []string{dropped})
	checkEqual(t, []any{pass, parity.PairCounts{Total: 3, Compared: 3}}, []any{r.Verdict, r.Pairs})
	checkEqual(t, []string{"the lake lacks 800 dropped calls, so a path may seem to have left one out"}, r.Warnings)
}

func TestManyCallsSpillToATemporaryFile(t *testing.T) {
	big := call{leg: "control", sent: `"` + strings.Repeat("x", 1<<20) + `"`}
	all := slices.Concat(failing.withCalls(1, call{leg: "prod"}), pair{}.withCalls(17, big), failing.withCalls(1, call{leg: "test"}))

	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	r := run(t, parity.Options{}, all)
	left, err := filepath.Glob(filepath.Join(folder, "*"))
	checkEqual(t, []any{`call missing "/quote"`, `call added "/quote"`, 0, nil}, []any{callsIn(r.Results[0].Calls), callsIn(r.Results[1].Calls), len(left), err})

	t.Setenv("TMPDIR", filepath.Join(folder, "gone"))
	r = run(t, parity.Options{}, all)
	if r.Clients.Fail != 2 || len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], "set TMPDIR") {
		t.Errorf("with no room: %d clients fail, and the warnings are %q", r.Clients.Fail, r.Warnings)
	}
}

func TestOneClientIsExplained(t *testing.T) {
	redactor, err := redact.New(redact.Options{Key: []byte("a key of sixteen bytes")})
	if err != nil {
		t.Fatal(err)
	}
	token := redactor.Client("C42")
	broken := withControl(`{"h":[1,1],"near":100,"id":"a","meta":1}`, `{"h":[2,3],"near":101,"id":"b","meta":2}`, `{"h":[1,1],"near":100,"id":"c","meta":1}`)
	broken.client, broken.id = token, "hurt"
	all := slices.Concat(pair{client: token}.repeat(60), lines(broken, pair{client: token, test: `"error":"shed"`}, pair{client: "fine"}),
		[]string{call{leg: "test", sent: "2"}.line("hurt"), call{leg: "prod", sent: "1"}.line("hurt")}, differingIn(5, "other"))

	o := options(t, "rules: [{path: $.meta, ignore: true}]")
	o.Client, o.Redactor = "C42", redactor
	r := run(t, o, all)
	checkEqual(t, []any{fail, "1 of the client's 61 compared pairs over the threshold of 5%", 1, "value $.h[*]", 7, 12},
		[]any{r.Verdict, r.Reason, len(r.Results), causesIn(r), r.Clients.Total, r.Client.PairsCut})
	pairs := r.Client.Pairs
	var differences []string
	for _, d := range pairs[0].Differences {
		differences = append(differences, d.Path+" "+d.Excuse+d.Cause)
	}
	cause := r.Causes[0].ID
	checkEqual(t, []string{"$.h[0] " + cause, "$.h[1] " + cause, "$.near within the threshold", "$.id noise", "$.meta rule 1 (ignore on $.meta)"}, differences)
	checkEqual(t, []string{"fail", "uncompared", "pass", "prod", "test", "request value $ 1 2"},
		[]string{pairs[0].Outcome, pairs[1].Outcome, pairs[2].Outcome, pairs[0].Calls[0].Leg, pairs[0].Calls[1].Leg, callsIn(pairs[0].CallDifferences)})

	for _, spelling := range []string{token, strings.Trim(token, "[]")} {
		o.Client, o.Redactor = spelling, nil
		checkEqual(t, r, run(t, o, all))
	}
	checkEqual(t, pass, run(t, parity.Options{Client: "fine"}, all).Verdict)

	earlier := lines(pair{client: "gone", time: lastWeek})
	for client, want := range map[string]string{"C42": "needs the redaction key", "gone": `"2026-W51"`, "[client:0123456789abcdef]": "check the token"} {
		if _, err := tryRun(parity.Options{Client: client}, all, earlier); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("--client %s: got %v, want %q", client, err, want)
		}
	}
}

func TestPassRatesByAColumn(t *testing.T) {
	redactor, err := redact.New(redact.Options{Key: []byte("a key of sixteen bytes")})
	if err != nil {
		t.Fatal(err)
	}
	of := func(id, test string) pair { return pair{client: redactor.Client(id), test: test} }
	o := parity.Options{Clients: listOf("1,caf\u00e9", "2,cafe\u0301", "3,private", "4,", "absent,private"), By: []string{"segment"}, Redactor: redactor}
	var got []string
	for _, g := range run(t, o, lines(of("1", okLeg), of("2", differentLeg), of("3", okLeg), of("4", okLeg), of("new", differentLeg))).By[0].Groups {
		got = append(got, fmt.Sprintf("%s %v of %d", g.Value, g.PassRate, g.Clients.Total))
	}
	checkEqual(t, []string{"(not listed) 0 of 1", "café 0.5 of 2", "(empty) 1 of 1", "private 1 of 1"}, got)
}
