package payload

import (
	"math/big"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
)

func walk(p Path, place ...any) Cursor {
	c := Root
	for _, s := range place {
		if name, ok := s.(string); ok {
			c = p.Key(c, name)
		} else {
			c = p.Index(c, s.(int))
		}
	}
	return c
}

func TestPathMatches(t *testing.T) {
	for _, c := range []struct {
		path       string
		place      []any
		at, covers bool
	}{
		{"$", nil, true, true},
		{"$", []any{"a"}, false, true},
		{"$.a.b", []any{"a"}, false, false},
		{"$.a.b", []any{"a", "b"}, true, true},
		{"$.a.b", []any{"a", "b", 0, "c"}, false, true},
		{"$.a.b", []any{"a.b"}, false, false},
		{"$['a.b']", []any{"a.b"}, true, true},
		{`$["it's"]`, []any{"it's"}, true, true},
		{"$.x-request-id", []any{"x-request-id"}, true, true},
		{"$.a[3]", []any{"a", 3}, true, true},
		{"$.a[3]", []any{"a", "3"}, false, false},
		{"$['']", []any{0}, false, false},
		{"$.a[*].b", []any{"a", 7, "b"}, true, true},
		{"$.*.b", []any{"x", "b"}, true, true},
		{"$..b", []any{"b"}, true, true},
		{"$..b", []any{"x", 1, "b"}, true, true},
		{"$..b", []any{"b", "b"}, true, true},
		{"$..a.b", []any{"a", "a", "b"}, true, true},
		{"$..a.b", []any{"a", "x", "b"}, false, false},
		{"$..['a b']", []any{"x", "a b"}, true, true},
	} {
		p, err := ParsePath(c.path)
		if err != nil {
			t.Fatal(err)
		}
		if got := walk(p, c.place...); p.At(got) != c.at || p.Covers(got) != c.covers {
			t.Errorf("%s on %v: at %v, covers %v", c.path, c.place, p.At(got), p.Covers(got))
		}
	}
}

func TestBadPathsAreRefused(t *testing.T) {
	for _, path := range []string{"", "a.b", "$a", "$.", "$.a[", "$.a[-1]", "$.a[1:2]", "$[?(@.a)]", "$...a", "$.a*", "$" + strings.Repeat(".a", 63)} {
		if _, err := ParsePath(path); err == nil {
			t.Errorf("%q was accepted", path)
		}
	}
}

func TestWrittenKeysReadBack(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		key := rapid.String().Draw(t, "key")
		p, err := ParsePath(string(AppendKey([]byte("$"), key)))
		if err != nil || !p.At(walk(p, key)) || p.At(walk(p, key+"x")) {
			t.Fatalf("%s does not name %q alone: %v", AppendKey(nil, key), key, err)
		}
	})
}

func TestCanonicalNumber(t *testing.T) {
	for number, want := range map[string]string{
		"100": "100", "1e2": "100", "1E+2": "100", "100.00": "100", "-0.0": "0", "0e99999999999": "0",
		"1.50": "1.5", "-15e-3": "-0.015", "0.001e3": "1", "90071992547409931": "90071992547409931",
		"1.5e500": "15e499", "150e498": "15e499", "1e-500": "1e-500", "1e99999999999": "1e99999999999",
	} {
		if got := CanonicalNumber(number); got != want {
			t.Errorf("CanonicalNumber(%s) = %s, want %s", number, got, want)
		}
	}
}

func TestCanonicalNumbersAreEqualExactlyWhenTheValuesAre(t *testing.T) {
	number := rapid.StringMatching(`-?(0|1[01]{0,2})(\.[01]{1,3})?([eE][+-]?[0-3])?`)
	seeded.Check(t, func(t *rapid.T) {
		a, b := number.Draw(t, "a"), number.Draw(t, "b")
		value := func(s string) *big.Rat { r, _ := new(big.Rat).SetString(s); return r }
		if value(CanonicalNumber(a)).Cmp(value(a)) != 0 || (CanonicalNumber(a) == CanonicalNumber(b)) != (value(a).Cmp(value(b)) == 0) {
			t.Fatalf("%s gives %s, and %s gives %s", a, CanonicalNumber(a), b, CanonicalNumber(b))
		}
	})
}

func TestFirst(t *testing.T) {
	document := gjson.Parse(`{"a":{"b.c":[10,{"id":90071992547409931}]},"id":"top"}`)
	for path, want := range map[string]string{
		"$.id": `"top"`, "$..id": "90071992547409931", "$.a['b.c'][0]": "10", "$.a.*[*].id": "90071992547409931", "$.a.b": "", "$.id.x": "",
	} {
		p, _ := ParsePath(path)
		if got := p.First(document).Raw; got != want {
			t.Errorf("%s gives %s, want %s", path, got, want)
		}
	}
}

func TestTruncateCutsBetweenCharacters(t *testing.T) {
	if got := Truncate("aéé", 4); got != "aé…" {
		t.Errorf("got %q", got)
	}
}
