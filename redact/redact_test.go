package redact_test

import (
	"bytes"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/redact"
)

const key = "0123456789abcdef"

// allReadable leaves only the finders to hide anything.
var allReadable = redact.Options{Readable: []string{"$"}}

func newRedactor(t testing.TB, o redact.Options) *redact.Redactor {
	t.Helper()
	o.Key = []byte(key)
	r, err := redact.New(o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func portfolio(t testing.TB) []byte {
	t.Helper()
	body, err := os.ReadFile("testdata/portfolio.json")
	if err != nil {
		t.Fatal(err)
	}
	return bytes.TrimSpace(body)
}

var token = regexp.MustCompile(`\[([a-z_]+):[0-9a-f]{16}\]`)

// maskTokens replaces each token with ‹kind›, which is all that most cases care about.
func maskTokens(text string) string { return token.ReplaceAllString(text, "‹$1›") }

func redactBody(r *redact.Redactor, client, contentType, body string) redact.Message {
	x := redact.Exchange{Client: client, Messages: []redact.Message{{Header: http.Header{"Content-Type": {contentType}}, Body: []byte(body)}}}
	r.Redact(&x)
	return x.Messages[0]
}

// A change is an input and its expected output. An empty want means no change.
type change struct{ in, want string }

func (c change) check(t *testing.T, got string) {
	t.Helper()
	if c.want == "" {
		c.want = c.in
	}
	got = maskTokens(got)
	if got != c.want {
		t.Errorf("\n  in %s\n got %s\nwant %s", c.in, got, c.want)
	}
}

func checkBodies(t *testing.T, o redact.Options, client, contentType string, changes ...change) {
	t.Helper()
	r := newRedactor(t, o)
	for _, c := range changes {
		c.check(t, string(redactBody(r, client, contentType, c.in).Body))
	}
}

// The digits were computed independently of this package, as in
//
//	printf 'sMara Lindqvist' | openssl dgst -sha256 -hmac 0123456789abcdef
func TestGoldenTokens(t *testing.T) {
	r := newRedactor(t, allReadable)
	for in, want := range map[string]string{
		`{"fullName":"Mara Lindqvist"}`:          `{"fullName":"[name:70940dcc913868e1]"}`,
		`{"fullName":"Zo\u00eb \ud83d\ude00"}`:   `{"fullName":"[name:e41145a3034d7924]"}`,
		`["write to mara\u0040example.com now"]`: `["write to [email:fea659064589e266] now"]`,
		`{"pin":"100"}`:                          `{"pin":"[secret:404b3639bc3b7aee]"}`,
		`{"pin":100}`:                            `{"pin":"[secret:e9618154071841df]"}`,
		`{"pin":1.00e2}`:                         `{"pin":"[secret:e9618154071841df]"}`,
		`{"pin":-0.50}`:                          `{"pin":"[secret:d17093029ad4933f]"}`,
		"\x00\x01":                               "9b562711a06983767fa12fa5f08c8867",
	} {
		if got := redactBody(r, "", "", in).Body; string(got) != want {
			t.Errorf("%q gave %s, want %s", in, got, want)
		}
	}
	if got, want := r.Client("42"), "[client:564d6393f38055e3]"; got != want {
		t.Errorf("Client gave %s, want %s", got, want)
	}
	if got, want := r.Fingerprint(), "e51aafa1"; got != want {
		t.Errorf("Fingerprint gave %s, want %s", got, want)
	}
}

func TestDigitsMatchTokens(t *testing.T) {
	plain := newRedactor(t, redact.Options{})
	loose := newRedactor(t, redact.Options{Normalize: []string{"case", "digits"}})
	for _, c := range []struct {
		r     *redact.Redactor
		value string
		want  []string
	}{
		{plain, "Mara Lindqvist", []string{"70940dcc913868e1"}},
		{plain, "100", []string{"404b3639bc3b7aee", "e9618154071841df"}},
		{loose, "Mara Lindqvist", []string{"70940dcc913868e1", "d50f4192fb133b39"}},
		{loose, "1-00", []string{"305d83cb99575dcf", "404b3639bc3b7aee"}},
	} {
		if got := c.r.Digits(c.value); !slices.Equal(got, c.want) {
			t.Errorf("%s gave %v, want %v", c.value, got, c.want)
		}
	}
}

func TestPortfolioLosesOnlyPersonalValues(t *testing.T) {
	in := string(portfolio(t))
	want := strings.NewReplacer("Mara Lindqvist", "‹name›", "mara.lindqvist@example.com", "‹email›", "+1 202-555-0143", "‹phone›").Replace(in)
	checkBodies(t, allReadable, "", "", change{in, want})
}

func sampleExchange() redact.Exchange {
	return redact.Exchange{
		Client: "c-1047", Name: "Statement for Lindqvist", Counts: map[string]int{},
		Messages: []redact.Message{
			{URL: "/people/mara-lindqvist/c-1047", Header: http.Header{"Authorization": {"Bearer s3cr3t-t0ken"}, "X-Greeting": {"Hej", "Hej Mara"}}},
			{Body: []byte(`{"customer":{"name":"Mara Lindqvist"}}`)},
			{Body: []byte("Dear MARA LINDQVIST, s3cr3t-t0ken has expired for c-1047.")},
		},
	}
}

func TestKnownValuesAreReplacedInEveryPartOfTheRecord(t *testing.T) {
	r, x := newRedactor(t, allReadable), sampleExchange()
	r.Redact(&x)
	got := []string{x.Client, x.Name, x.Messages[0].URL, x.Messages[0].Header["X-Greeting"][1], string(x.Messages[2].Body)}
	want := []string{"‹client›", "‹text›", "/people/‹word›/‹client›", "Hej ‹name›", "Dear ‹name›, ‹secret› has expired for ‹client›."}
	for i := range got {
		change{want: want[i]}.check(t, got[i])
	}
	if diff := cmp.Diff(map[string]int{"client": 2, "name": 3, "secret": 2, "text": 1, "word": 1}, x.Counts); diff != "" {
		t.Errorf("counts:\n%s", diff)
	}

	next := redactBody(r, "", "", "Dear Mara, c-1047")
	change{in: "Dear Mara, c-1047"}.check(t, string(next.Body)) // known values do not carry over between records
}

func TestInputIsNotModified(t *testing.T) {
	r, x := newRedactor(t, redact.Options{}), sampleExchange()
	shared := slices.Clone(x.Messages)
	r.Redact(&x)
	if diff := cmp.Diff(sampleExchange().Messages, shared); diff != "" {
		t.Error(diff)
	}
}

func TestResultsOutliveLaterAndConcurrentCalls(t *testing.T) {
	r, want := newRedactor(t, redact.Options{}), sampleExchange()
	newRedactor(t, redact.Options{}).Redact(&want)
	results := make([]redact.Exchange, 32)
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() {
			results[i] = sampleExchange()
			r.Redact(&results[i])
			redactBody(r, "other", "", `{"password":"overwrites every buffer that was handed out"}`)
		})
	}
	wg.Wait()
	for _, got := range results {
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	}
}

// A value that is personal because of a sibling field must get the same token on a leg that
// lacks the sibling.
func TestValuesClassifiedBySiblingsGetOneTokenOnAllLegs(t *testing.T) {
	for _, strict := range []bool{false, true} {
		for _, legs := range [][2]string{
			{`{"name":"al","email":"a@example.com"}`, `{"name":"al","price":1}`},
			{`{"value":"7","type":"phone"}`, `{"value":"7"}`},
		} {
			x := redact.Exchange{Messages: []redact.Message{{Body: []byte(legs[1])}, {Body: []byte(legs[0])}}}
			newRedactor(t, redact.Options{Strict: strict}).Redact(&x)
			a, b := token.Find(x.Messages[0].Body), token.Find(x.Messages[1].Body)
			if a == nil || !bytes.Equal(a, b) {
				t.Errorf("strict %v: %s and %s", strict, x.Messages[0].Body, x.Messages[1].Body)
			}
		}
	}
}

func TestWorstCaseBodiesAreRedacted(t *testing.T) {
	r := newRedactor(t, redact.Options{})
	for name, body := range worstCaseBodies(64 << 10) {
		m := redactBody(r, "c-104729", "", body)
		if m.Form == redact.Empty || (m.Form == redact.Digest) != (name == "too-deep") || bytes.Contains(m.Body, []byte("Mara")) {
			t.Errorf("%s: form %d, %.80s", name, m.Form, m.Body)
		}
	}
}

func TestALongClientIDIsATokenInAnyNumberButAQuantity(t *testing.T) {
	r := newRedactor(t, allReadable)
	for client, c := range map[string]change{
		"123456": {`{"cif":123456,"x":[123456.0,1.23456e5,1234567,123456.5],"balance":123456}`, `{"cif":"‹client›","x":["‹client›","‹client›",1234567,123456.5],"balance":123456}`},
		"12345":  {`{"cif":12345,"clientId":12345}`, `{"cif":12345,"clientId":"‹client›"}`},
	} {
		if got := maskTokens(string(redactBody(r, client, "application/json", c.in).Body)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
