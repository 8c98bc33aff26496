package jsonscan

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
)

const sample = ` { "a" : [ 1, -0.5e+3 ,true,false , null,{ },[ ],[[{"b\u00e9\n":""}]]], "long enough for two words\\":"\"\/ é ~ ` + "\x7f" + ` and more","a":{"c":0}} `

// checkAgainstStdlib checks that Value and Members both agree with encoding/json on text.
func checkAgainstStdlib(t interface{ Fatalf(string, ...any) }, text string) {
	valid := json.Valid([]byte(text))
	whole := New(text)
	if raw, _ := whole.Value(); whole.Done() != valid || valid && raw != strings.Trim(text, " \t\r\n") {
		t.Fatalf("%q: read %q, done %v, but valid is %v", text, raw, whole.Done(), valid)
	}

	var descend func(string)
	nested := New(text)
	descend = func(string) { nested.Members(descend) }
	descend("")
	if nested.Done() != valid {
		t.Fatalf("%q: done by members is %v", text, !valid)
	}

	var want map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &want) != nil || !utf8.ValidString(text) || strings.Contains(strings.ToLower(text), `\ud`) {
		return // the two repair invalid names differently
	}
	got, s := map[string]string{}, New(text)
	isObject := s.Members(func(name string) { got[name], _ = s.Value() })
	if isObject != (want != nil) || !maps.EqualFunc(got, want, func(g string, w json.RawMessage) bool { return g == string(w) }) {
		t.Fatalf("%q: members %q", text, got)
	}
}

func TestEveryTruncationAndEveryWrongByte(t *testing.T) {
	for i := range len(sample) {
		checkAgainstStdlib(t, sample[:i])
		checkAgainstStdlib(t, sample[i:])
		checkAgainstStdlib(t, sample[:i]+sample[i+1:])
		for b := range 256 {
			checkAgainstStdlib(t, sample[:i]+string([]byte{byte(b)})+sample[i+1:])
		}
	}
}

func TestRepeatedSubtreesAreStillValidated(t *testing.T) {
	first := `{"a":[` + sample + `],`
	for i := range len(sample) {
		for _, b := range []string{"", "]", "}", `"`, "1"} {
			checkAgainstStdlib(t, first+`"b":[`+sample[:i]+b+sample[i+1:]+`]}`)
		}
		checkAgainstStdlib(t, first+`"b":[`+sample[:i])
	}

	s := New(`{"a":[[` + sample + `],[[[[[[[[]]]]]]]]],"b":[[` + sample + `]]}`)
	depths := map[string]int{}
	s.Members(func(name string) { _, depths[name] = s.Value() })
	if s.cached != 1 || depths["a"] != 9 || depths["b"] != 7 || !s.Done() {
		t.Errorf("%d subtrees are cached, and the depths are %v", s.cached, depths)
	}
}

func TestTokensInAnyOrder(t *testing.T) {
	tokens := rapid.SampledFrom(strings.Fields(`{ } [ ] , : "a" "a": "\u12" "\u12aF" "\ " 0 1 - . e true nul`))
	seeded.Check(t, func(t *rapid.T) {
		for _, drawn := range rapid.SliceOfN(rapid.SliceOfN(tokens, 0, 7), 50, 50).Draw(t, "texts") {
			checkAgainstStdlib(t, strings.Join(drawn, ""))
			checkAgainstStdlib(t, `{"a":[`+strings.Join(drawn, " ")+`]}`)
		}
	})
}

func TestDepth(t *testing.T) {
	const deep = 1 << 20
	for text, want := range map[string]int{
		`"[["`: 0, `{}`: 1, `[[],[[]],1]`: 3, `{"a":{"b":[1]},"c":[]}`: 3, strings.Repeat("[", deep) + strings.Repeat("]", deep): deep,
	} {
		s := New(text)
		if _, got := s.Value(); got != want || !s.Done() {
			t.Errorf("%.40s: depth %d, want %d", text, got, want)
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) < 10000 { // encoding/json reads no deeper
			checkAgainstStdlib(t, text)
		}
	})
}
