package redact_test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
	"github.com/darkfork/darkfork/redact"
)

const longClient = "770042"

// checkMatchesFullScan compares the result with that of an Exchange with Counts, which
// turns incremental redaction off.
func checkMatchesFullScan(t interface{ Fatalf(string, ...any) }, r *redact.Redactor, legs ...string) {
	got, want := redact.Exchange{Client: longClient}, redact.Exchange{Client: longClient, Counts: map[string]int{}}
	for _, x := range []*redact.Exchange{&got, &want} {
		for _, body := range legs {
			x.Messages = append(x.Messages, redact.Message{Body: []byte(body)})
		}
		r.Redact(x)
	}
	for i, m := range got.Messages {
		if !reflect.DeepEqual(m, want.Messages[i]) {
			t.Fatalf("of %q, leg %d is\n%s, want\n%s", legs, i, m.Body, want.Messages[i].Body)
		}
	}
}

func FuzzIncremental(f *testing.F) {
	for _, legs := range [][2]string{
		{`{"total":1.5,"email":"a@example.com","cash":2}`, `{"total":1.25,"email":"bb@example.com","cash":-2e3}`},
		{`{"note":"Dear Mara","lastName":"Berg"}`, `{"note":"Dear Mara","lastName":"Mara"}`},       // a new name is replaced on both legs
		{`{"type":"colour","value":"blue sky"}`, `{"type":"password","value":"blue sky"}`},         // a label changes its sibling's kind
		{`{"type":"ssn","value":12}`, `{"type":"ssn","value":123456789}`},                          // a number that now needs a slot
		{`{"type":"ssn","value":123456789}`, `{"type":"ssn","value":12}`},                          // and one that no longer does
		{`{"ref":1,"x":770041}`, `{"ref":1,"x":` + longClient + `}`},                               // the client's id
		{`{"Zmail":"x y","a":1}`, `{"email":"x y","a":1}`},                                         // a key
		{`{"price:1":5}`, `{"price:4111111111111111":5}`},                                          // digits in a key with no slot
		{`{"price\":1234567":5}`, `{"price\":4111111111111111":5}`},                                // the same, after an escape
		{`{"a":"","b":1}`, `{"a":"4111111111111111","b":1}`},                                       // a string with no slot
		{`{"pin":1,"a":"b"}`, `{"pin":{"a":"c"},"a":"b"}`},                                         // a container
		{`{"pin":1,"a":"b"}`, "{\"pin\":\n null,\"a\":\"\"}"},                                      // white space
		{`{"a":"x"}`, `{"a":"x{\"ssn\":1}"}`}, {`[true]`, `[tru1]`}, {`[1]`, `[1.]`}, {`1`, `1 x`}, // invalid JSON
		{`{"a":"x"}`, `{"a":"x`}, {`{"a":"x"}`, `{"a":"x"}}`}, {`{"email":"x"}`, `{"email":"x"}`},
	} {
		f.Add(legs[0], legs[1])
	}
	r := newRedactor(f, redact.Options{})
	f.Fuzz(func(t *testing.T, prod, test string) { checkMatchesFullScan(t, r, prod, test, prod) })
}

func TestIncrementalRedactionMatchesFullScan(t *testing.T) {
	piece := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[\w.+-]+|(?s:.)`)
	numbers := rapid.SampledFrom([]string{"7", "-1.5", "1234567", "20255501430", "4111111111111111", "1e7", longClient, longClient + ".0"})
	seeded.Check(t, func(rt *rapid.T) {
		r := newRedactor(t, settings.Draw(rt, "settings"))
		for range 10 {
			prod := drawJSON(rt, map[string]any{"name": drawValue(rt, 0), "type": drawValue(rt, 0), "value": drawValue(rt, 1), "note": drawValue(rt, 2), "price": 100})
			legs := []string{prod}
			for range 2 {
				pieces := piece.FindAllString(prod, -1)
				for i, old := range pieces {
					isValue := strings.Trim(old, "{}[],: \r\n") != "" && pieces[i+1] != ":"
					switch choice := rapid.IntRange(0, 200).Draw(rt, "change"); {
					case isValue && choice%6 == 1 && old[0] != '"':
						pieces[i] = numbers.Draw(rt, "number")
					case isValue && choice%6 == 2 && old[0] == '"':
						pieces[i] = drawJSON(rt, texts.Draw(rt, "text"))
					case choice == 99:
						pieces[i] = drawJSON(rt, drawValue(rt, 1))
					}
				}
				legs = append(legs, strings.Join(pieces, ""))
			}
			checkMatchesFullScan(rt, r, legs...)
		}
	})
}
