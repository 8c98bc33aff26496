package redact_test

import (
	"strings"
	"testing"

	"github.com/darkfork/darkfork/redact"
)

func TestWrongSettingsAreNamed(t *testing.T) {
	for want, o := range map[string]redact.Options{
		`key has 15 bytes and needs 16 or more`:          {Key: []byte(key[1:])},
		`redact.fields: "" is not`:                       {Fields: []string{""}},
		`redact.fields: "$.a" is a path: move it`:        {Fields: []string{"$.a"}},
		`redact.paths: path "a.b" must start with $`:     {Paths: []string{"a.b"}},
		`redact.keep: path "$.a[" cannot be read`:        {Keep: []string{"$.a["}},
		`redact.keep: "a_b" is in redact.fields too`:     {Fields: []string{"aB"}, Keep: []string{"a_b"}},
		`redact.readable: path "$.a[" cannot be read`:    {Readable: []string{"$.a["}},
		`redact.readable: "a_b" is in redact.fields too`: {Fields: []string{"aB"}, Readable: []string{"a_b"}},
		`redact.patterns: "(\n" must be a regular`:       {Patterns: []string{"(\n"}},
		`redact.patterns: "x*" matches empty text`:       {Patterns: []string{"x*"}},
		`redact.normalize: "Case" is unknown: use case`:  {Normalize: []string{"Case"}},
	} {
		if o.Key == nil {
			o.Key = []byte(key)
		}
		if _, err := redact.New(o); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %q, want one line with %s", err, want)
		}
	}
}

func TestFieldsAndPaths(t *testing.T) {
	o := redact.Options{Readable: []string{"$"}, Fields: []string{"member_ref", "X-Badge"}, Paths: []string{"$.rows[1]", "$..memo"}}
	checkBodies(t, o, "", "",
		change{`{"MemberRef":{"a":"M-771","status":"ok"},"b":"see M-771"}`, `{"MemberRef":{"a":"‹custom›","status":"ok"},"b":"see ‹custom›"}`},
		change{`{"rows":[1,{"amount":2},3],"x":[{"memo":"m"}]}`, `{"rows":[1,{"amount":"‹custom›"},3],"x":[{"memo":"‹custom›"}]}`},
		change{`<x><y>1</y><memo>m</memo></x>`, `<x><y>1</y><memo>‹custom›</memo></x>`},
		change{`memo=m&y=1`, `memo=‹custom›&y=1`},
	)
	checkURLs(t, o, "", "", change{"/?member-ref=1", "/?member-ref=‹custom›"})
	checkHeaders(t, o, "", change{"X-Badge: 1", "X-Badge: ‹custom›"})
}

func TestPatterns(t *testing.T) {
	o := redact.Options{Readable: []string{"$"}, Patterns: []string{`POL-\d+`, `seat=\d+`}}
	checkBodies(t, o, "", "", change{`{"POL-1":"of \u0050OL-22.","a":"seat=4&b=5"}`, `{"‹custom›":"of ‹custom›.","a":"‹custom›&b=5"}`})
	checkURLs(t, o, "", "", change{"/POL%2D1?seat=4&b=5", "/‹custom›?‹custom›&b=5"})
}

func TestKeep(t *testing.T) {
	o := redact.Options{Keep: []string{"support_email", "$.branch"}, Fields: []string{"clerk"}}
	checkBodies(t, o, "c-17", "",
		change{`{"supportEmail":"h@example.com","email":"h@example.com"}`, `{"supportEmail":"h@example.com","email":"‹email›"}`},
		change{`{"branch":{"city":"Umeå","clerk":"x","note":"for c-17"}}`, `{"branch":{"city":"Umeå","clerk":"‹custom›","note":"for ‹client›"}}`},
	)
}

func TestNormalize(t *testing.T) {
	for _, c := range []struct {
		normalize, field, a, b string
		same                   bool
	}{
		{"", "surname", "SMITH", "Smith", false},
		{"case", "surname", "SMITH", "Smith", true},
		{"case", "surname", "ΟΔΟΣ", "οδος", true},
		{"case", "password", "SMITH", "Smith", false},
		{"spaces", "fullName", " A  B", "A B", true},
		{"spaces", "fullName", "AB", "A B", false},
		{"digits", "phone", "(202) 555-0143", "202.555.0143", true},
		{"digits", "passport", "AB123", "CD123", false},
		{"digits", "street", "1-2", "12", false},
	} {
		r := newRedactor(t, redact.Options{Normalize: strings.Fields(c.normalize)})
		stored := func(value string) string { return string(redactBody(r, "", "", `{"`+c.field+`":"`+value+`"}`).Body) }
		if (stored(c.a) == stored(c.b)) != c.same {
			t.Errorf("%+v", c)
		}
	}
}

func TestStrict(t *testing.T) {
	o := redact.Options{Strict: true, Keep: []string{"currency"}}
	checkBodies(t, o, "", "",
		change{`{"note":"ask Mara","tags":["a"],"status":"ok","currency":"SEK","n":1.0,"email":"x"}`,
			`{"note":"‹text›","tags":["‹word›"],"status":"‹word›","currency":"SEK","n":1.0,"email":"‹email›"}`},
		change{"ask Mara", "‹text›"},
		change{`<a b="c"> d <currency>SEK</currency><total>100.00</total></a>`, `<a b="‹word›"> ‹word› <currency>SEK</currency><total>100.00</total></a>`},
	)
	checkURLs(t, o, "7", "/clients/{client}/notes/{id}", change{"/clients/7/notes/x/y?q=z&currency=SEK", "/clients/‹client›/notes/‹word›/‹word›?q=‹word›&currency=SEK"})
	checkURLs(t, o, "", "", change{"/a/b", "/‹word›/‹word›"})
	checkHeaders(t, o, "", change{"Referer: /a", "Referer: ‹url›"}, change{"X-Note: a", "X-Note: ‹word›"}, change{in: "Content-Type: text/plain"})
	for _, c := range []change{{in: "GetPortfolio"}, {"ask Mara", "‹text›"}} {
		x := redact.Exchange{Name: c.in}
		newRedactor(t, o).Redact(&x)
		c.check(t, x.Name)
	}
}
