package translate

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
)

const timeout = 10 * time.Second

func newTranslator(change ...func(*Options)) *Translator {
	o := Options{TTL: time.Hour, Size: 1 << 20, Budget: bodybuf.NewBudget(64 << 20), MaxBody: 4 << 20}
	for _, f := range change {
		f(&o)
	}
	return New(o)
}

// A message is written as its first line, its headers and its body, with " | " between them. A body is
// what has no header's name. Its type is told from its first byte.
func parseMessage(text string) (first string, h http.Header, body []byte) {
	parts := strings.Split(text, " | ")
	h = http.Header{}
	for _, part := range parts[1:] {
		if name, value, ok := strings.Cut(part, ": "); ok && isLetters(strings.ReplaceAll(name, "-", "")) && name[0] <= 'Z' {
			h.Add(name, value)
		} else {
			body = []byte(part)
		}
	}
	if len(body) > 0 && h["Content-Type"] == nil {
		h.Set("Content-Type", cmp.Or(map[byte]string{'{': "application/json", '[': "application/json", '<': "text/html"}[body[0]], "application/x-www-form-urlencoded"))
	}
	return parts[0], h, body
}

func formatMessage(first string, h http.Header, body []byte) string {
	parts := []string{first}
	for _, name := range slices.Sorted(maps.Keys(h)) {
		parts = append(parts, name+": "+strings.Join(h[name], ", "))
	}
	return strings.Join(append(parts, string(body)), " | ")
}

func parseLeg(text string) capture.Leg {
	first, h, body := parseMessage(text)
	status, err := strconv.Atoi(first)
	if err != nil {
		return capture.Leg{Failure: capture.Failure(first)}
	}
	return capture.Leg{Status: status, Header: h, Body: body}
}

// An exchange is one request with its two answers, and what must become of them.
type exchange struct {
	client, name, peer string
	mints              []string
	readsOnly          bool
	request            string
	prod, test         string // 200, if empty
	// sent is what the test path must get, and stored what its leg must be in the pair. Empty means that it is
	// unchanged, and asProd that it has production's body and Location.
	sent, stored string
}

const asProd = "as production's"

type noHeaders struct{}

func (noHeaders) Header(string) (string, bool) { return "", false }

// A running is an exchange that a test takes through its steps.
type running struct {
	Translation
	exchange
	t    testing.TB
	pair capture.Pair
}

var serial int

func begin(t testing.TB, translator *Translator, e exchange) *running {
	first, h, body := parseMessage(e.request)
	method, target, _ := strings.Cut(first, " ")
	r := &running{exchange: e, t: t}
	r.pair.Request = capture.Request{Method: method, URL: target, Header: h, Body: body}
	var rules []Rule
	for _, text := range e.mints {
		rule, err := ParseRule(text)
		if err != nil {
			t.Fatal(err)
		}
		rules = append(rules, rule)
	}
	serial++
	r.Begin(translator, Request{
		ID: fmt.Sprint("pair-", serial), Arrived: time.Now(), Head: capture.Request{Method: method, URL: target, Header: h}, Peer: cmp.Or(e.peer, fmt.Sprint("127.0.0.1:", serial)), Rules: rules,
		MayWrite: method != http.MethodGet, Ordered: !e.readsOnly, Timeout: timeout, Test: noHeaders{},
	})
	return r
}

func (r *running) answerProd() *running {
	r.pair.Prod = parseLeg(cmp.Or(r.prod, "200"))
	r.ProdAnswers(r.pair.Prod.Status, r.pair.Prod.Header)
	if r.ProdEnded() {
		r.Announce(r.t.Context(), r.pair.Prod)
	}
	return r
}

// send returns the test leg's request, or its failure.
func (r *running) send() string {
	r.Identify(r.exchange.client, r.exchange.name, r.MayWrite, r.pair.Request.Body)
	out, _, failure := r.ToTest(r.t.Context())
	r.pair.Test = parseLeg(cmp.Or(string(failure), r.test, "200"))
	return cmp.Or(string(failure), formatMessage(out.Method+" "+out.URL, out.Header, out.Body))
}

func (r *running) finish() {
	r.TestEnded()
	if r.Paired(&r.pair) {
		r.ToProd(r.t.Context(), &r.pair)
	}
	r.End()
}

// play takes the exchanges through one after another.
func play(t testing.TB, translator *Translator, exchanges ...exchange) {
	t.Helper()
	for _, e := range exchanges {
		r := begin(t, translator, e).answerProd()
		want := cmp.Or(e.sent, e.request)
		if strings.Contains(want, " ") {
			want = formatMessage(parseMessage(want))
		}
		if got := r.send(); got != want {
			t.Errorf("the test path got\n%s\nand not\n%s", got, want)
		}
		before := r.pair.Test
		r.finish()

		got, wantLeg := r.pair.Test, before
		if e.stored == asProd {
			wantLeg.Body, wantLeg.Header = r.pair.Prod.Body, maps.Clone(before.Header)
			if location := r.pair.Prod.Header["Location"]; location != nil {
				wantLeg.Header["Location"] = location
			}
		} else if e.stored != "" {
			wantLeg = parseLeg(e.stored)
		}
		format := func(l capture.Leg) string { return formatMessage(fmt.Sprint(l.Status, l.Failure), l.Header, l.Body) }
		if format(got) != format(wantLeg) {
			t.Errorf("%s: its test leg is stored as\n%s\nand not\n%s", e.request, format(got), format(wantLeg))
		}
		if o := &translator.order; o.isEmpty() && o.list.Len()+len(o.bySender)+len(o.byValue) > 0 {
			t.Errorf("%s is still in the order", e.request)
		}
		if format(r.pair.Prod) != format(parseLeg(cmp.Or(e.prod, "200"))) || formatMessage(parseMessage(e.request)) != formatMessage(r.Head.Method+" "+r.Head.URL, r.Head.Header, r.pair.Request.Body) {
			t.Errorf("%s: production's request or answer was changed", e.request)
		}
	}
}

// playEach plays each case after the same first exchanges, on a Translator of its own.
func playEach(t *testing.T, first []exchange, cases map[string][]exchange) {
	t.Helper()
	for why, exchanges := range cases {
		t.Run(why, func(t *testing.T) { play(t, newTranslator(), slices.Concat(first, exchanges)...) })
	}
}
