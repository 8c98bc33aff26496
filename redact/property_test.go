package redact_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/seeded"
	"github.com/darkfork/darkfork/redact"
)

// The generators draw from small pools, so that personal fields, shapes and repeated values
// often occur together.
var (
	keys = rapid.SampledFrom([]string{
		"name", "email", "address", "customer", "product", "price", "id", "type", "value", "note", "account", "number",
		"Mara", "m@example.com", "42",
	})
	texts = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
		"Mara", "mara", "Lindqvist", "Åsa😀", "m@example.com", "4111111111111111", "202-555-0143", "42", "100", "phone",
		" ", "\n", "/", "?", "&", "=", `"`, `\`, "<b>", `{"dob":`, "}",
	}), 0, 4), func(parts []string) string { return strings.Join(parts, "") })
	settings = rapid.SampledFrom([]redact.Options{
		{}, {}, allReadable, {Readable: []string{"note"}}, {Strict: true}, {Paths: []string{"$..note[0]"}, Patterns: []string{`0\S4`}, Keep: []string{"product"}},
	})
)

func drawValue(t *rapid.T, depth int) any {
	switch choice := rapid.IntRange(0, 5).Draw(t, "type"); {
	case choice <= 1 && depth > 0:
		object := map[string]any{}
		for range rapid.IntRange(0, 4).Draw(t, "members") {
			object[keys.Draw(t, "key")] = drawValue(t, depth-1)
		}
		return object
	case choice == 2 && depth > 0:
		return []any{drawValue(t, depth-1), drawValue(t, depth-1)}
	case choice == 3:
		return rapid.SampledFrom([]any{42, 100, 20255501430, nil, true}).Draw(t, "scalar")
	}
	return texts.Draw(t, "text")
}

// drawJSON encodes v as JSON, with random key order, escapes, number formats and spacing.
func drawJSON(t *rapid.T, v any) string {
	var parts []string
	switch v := v.(type) {
	case map[string]any:
		for _, key := range rapid.Permutation(sortedKeys(v)).Draw(t, "order") {
			parts = append(parts, drawJSON(t, key)+":"+drawJSON(t, v[key]))
		}
		return "{" + strings.Join(parts, rapid.SampledFrom([]string{",", " ,\r\n"}).Draw(t, "comma")) + "}"
	case []any:
		return "[" + drawJSON(t, v[0]) + "," + drawJSON(t, v[1]) + "]"
	case int:
		return fmt.Sprintf(rapid.SampledFrom([]string{"%d", "%d.0", "%d0e-1"}).Draw(t, "numeral"), v)
	case string:
		if rapid.Bool().Draw(t, "escaped") {
			for _, unit := range utf16.Encode([]rune(v)) {
				parts = append(parts, fmt.Sprintf(`\u%04X`, unit))
			}
			return `"` + strings.Join(parts, "") + `"`
		}
	}
	text, _ := json.Marshal(v)
	return string(text)
}

func sortedKeys(object map[string]any) []string { return slices.Sorted(maps.Keys(object)) }

// parse reads a redacted body as the scorer would, with numbers by value.
func parse(t *rapid.T, m redact.Message) any {
	var v any
	if err := json.Unmarshal(m.Body, &v); err != nil || m.Form != redact.JSON || !utf8.Valid(m.Body) || bytes.ContainsAny(m.Body, "\r\n") {
		t.Fatalf("not one line of JSON: form %d, %q: %v", m.Form, m.Body, err)
	}
	return v
}

func redactLegs(r *redact.Redactor, legs ...string) []redact.Message {
	x := redact.Exchange{Client: "42"}
	for _, body := range legs {
		x.Messages = append(x.Messages, redact.Message{Body: []byte(body)})
	}
	r.Redact(&x)
	return x.Messages
}

func TestJSONKeepsItsShape(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		in := drawJSON(rt, drawValue(rt, 3))
		out := redactLegs(newRedactor(t, settings.Draw(rt, "settings")), in)[0]
		parse(rt, out)
		before, after := json.NewDecoder(strings.NewReader(in)), json.NewDecoder(bytes.NewReader(out.Body))
		before.UseNumber()
		after.UseNumber()
		for a, err := before.Token(); err == nil; a, err = before.Token() {
			b, _ := after.Token()
			text, _ := b.(string)
			_, isText := a.(string)
			_, isNumber := a.(json.Number)
			if a != b && (!isText && !isNumber || !token.MatchString(text)) {
				rt.Fatalf("%v became %v in %s", a, b, out.Body)
			}
		}
	})
}

func TestEqualBodiesStayEqualInAnyEncoding(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		r, v := newRedactor(t, settings.Draw(rt, "settings")), drawValue(rt, 3)
		a, b := drawJSON(rt, v), drawJSON(rt, v)
		for _, legs := range [][]redact.Message{redactLegs(r, a, b), {redactLegs(r, a)[0], redactLegs(r, b)[0]}} {
			if !reflect.DeepEqual(parse(rt, legs[0]), parse(rt, legs[1])) {
				rt.Fatalf("%s and %s", legs[0].Body, legs[1].Body)
			}
		}
	})
}

// One member gets a new value. It must differ after redaction exactly if it did before, and
// must not make any other member differ.
func TestDifferencesStayWhereTheyWere(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		prod := map[string]any{}
		for _, key := range []string{"name", "value", "note", "email", "type", "price"} {
			prod[key] = drawValue(rt, 1)
		}
		test := maps.Clone(prod)
		changed := rapid.SampledFrom(sortedKeys(prod)).Draw(rt, "changed")
		test[changed] = drawValue(rt, 1)
		if rapid.Bool().Draw(rt, "missing") {
			delete(test, changed)
		}
		legs := redactLegs(newRedactor(t, settings.Draw(rt, "settings")), drawJSON(rt, prod), drawJSON(rt, test))
		a, b := parse(rt, legs[0]).(map[string]any), parse(rt, legs[1]).(map[string]any)
		for key := range prod {
			if reflect.DeepEqual(prod[key], test[key]) != reflect.DeepEqual(a[key], b[key]) {
				rt.Fatalf("%s: %s and %s", key, legs[0].Body, legs[1].Body)
			}
		}
	})
}

func TestNoValueThatIsFoundSurvivesInReadableText(t *testing.T) {
	quote := func(s string) string { text, _ := json.Marshal(s); return string(text) }
	body := func(contentType, text string) redact.Message {
		return redact.Message{Header: http.Header{"Content-Type": {contentType}}, Body: []byte(text)}
	}
	places := map[string]func(field, value string) redact.Message{
		"query":  func(f, v string) redact.Message { return redact.Message{URL: "/?" + f + "=" + url.QueryEscape(v)} },
		"header": func(f, v string) redact.Message { return redact.Message{Header: http.Header{"X-" + f: {v}}} },
		"cookie": func(f, v string) redact.Message { return redact.Message{Header: http.Header{"Cookie": {f + "=" + v}}} },
		"referer": func(f, v string) redact.Message {
			return redact.Message{Header: http.Header{"Referer": {"https://example.com/?" + f + "=" + url.QueryEscape(v)}}}
		},
		"json":     func(f, v string) redact.Message { return body("", `[{"`+f+`":[`+quote(v)+`]}]`) },
		"cut json": func(f, v string) redact.Message { return body("", `{"`+f+`":`+quote(v)+`,"a`) },
		"in json":  func(f, v string) redact.Message { return body("", quote(`{"`+f+`":`+quote(v)+`}`)) },
		"form":     func(f, v string) redact.Message { return body("", "a=1&"+f+"="+url.QueryEscape(v)) },
		"xml":      func(f, v string) redact.Message { return body("text/xml", "<"+f+">"+html.EscapeString(v)+"</"+f+">") },
		"html":     func(f, v string) redact.Message { return body("text/html", `<input name=`+f+` value="`+v+`">`) },
		"text":     func(f, v string) redact.Message { return body("text/plain", "bad "+f+`="`+v+`"`) },
		"multipart": func(f, v string) redact.Message {
			return body("multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name="+f+"\r\n\r\n"+v+"\r\n--b--")
		},
	}
	place := rapid.SampledFrom(slices.Sorted(maps.Keys(places)))
	r := newRedactor(t, allReadable)
	seeded.Check(t, func(t *rapid.T) {
		// Each value contains a marker that no escaping changes, and that cannot occur in a
		// token's hex digits.
		marker := rapid.StringMatching(`Zq[g-z]{6}`).Draw(t, "core")
		var x redact.Exchange
		value := marker
		switch rapid.IntRange(0, 2).Draw(t, "found by") {
		case 0:
			x.Client = marker
		case 1:
			value += "@example.com"
		default:
			field := rapid.SampledFrom([]string{"last_name", "Street", "passportNumber", "PASSWORD"}).Draw(t, "field")
			x.Messages = append(x.Messages, places[place.Draw(t, "source")](field, value))
		}
		x.Name = "for " + value
		x.Messages = append(x.Messages, redact.Message{URL: "/a/" + url.PathEscape("for "+value)}, body("", "{"+quote(value)+":1}"))
		for _, name := range slices.Sorted(maps.Keys(places)) {
			x.Messages = append(x.Messages, places[name]("note", "about "+value+", again"))
		}
		x.Messages = rapid.Permutation(x.Messages).Draw(t, "order")
		r.Redact(&x)
		for _, m := range x.Messages {
			if stored := fmt.Sprint(x.Client, x.Name, m.URL, m.Header, string(m.Body)); strings.Contains(stored, marker) {
				t.Fatal(stored)
			}
		}
	})
}

// FuzzRedact checks the guarantees of Message on any bytes, and that the JSON scanner
// accepts what encoding/json accepts.
func FuzzRedact(f *testing.F) {
	types := []string{"", "text/html", "text/xml", "application/x-www-form-urlencoded", "multipart/mixed; boundary=b", "text/csv", "application/x-ndjson"}
	for i, seed := range []string{
		`{"name":"Mara L","a":["\ud83d\ude00 +1 (202) 555-0143 x1",-1.5e3,true,"{\"pin\":1}"]}`,
		`<!doctype html><p class=city>a<script>x={"a":1}</script><!-- b --><input name=dob value='1'/>`,
		`<?xml version="1.0"?><a:b c="d"><![CDATA[m@example.com]]>x<!--y-->z<?p q?><Åb/></a:b>`,
		`user[name]=a+b&c=%zz&d=https://m:p@[2001:db8::1]/42?e#f=g; pin: 1, GB82 WEST 1234 5698 7654 32`,
		"--b\r\nContent-Disposition: form-data; name=city\r\n\r\nx\r\n--b--",
		"city,a\r\n\"x \"\"y\"\"\",m@example.com,b\n",
		"{\"a\":[1,2],\"pin\":1}\n{\"b\":\"42\"}",
	} {
		f.Add(seed, uint8(i))
	}
	redactors := []*redact.Redactor{
		newRedactor(f, redact.Options{}),
		newRedactor(f, allReadable),
		newRedactor(f, redact.Options{Strict: true}),
		newRedactor(f, redact.Options{Paths: []string{"$..a[1]"}, Keep: []string{"$.b"}, Patterns: []string{`a.b`, `=\S`}, Normalize: []string{"case", "digits"}}),
	}
	f.Fuzz(func(t *testing.T, in string, choice uint8) {
		for i, r := range redactors {
			header := http.Header{"Content-Type": {types[int(choice)%len(types)]}, "Set-Cookie": {in}, "Location": {in}, "X-Note": {in}}
			x := redact.Exchange{Client: "42", Name: in, Messages: []redact.Message{{URL: in, Header: header, Body: []byte(in)}}}
			for _, leg := range []string{in, in[:len(in)/2] + in, strings.ToUpper(in)} {
				x.Messages = append(x.Messages, redact.Message{Header: header, Body: []byte(leg)})
			}
			r.Redact(&x)
			m := x.Messages[0]
			if stored := fmt.Sprint(x.Name, " ", m.URL, m.Header, string(m.Body)); !utf8.ValidString(stored) {
				t.Fatalf("not UTF-8: %q", stored)
			}
			if m.Form == redact.JSON && (!json.Valid(m.Body) || bytes.ContainsAny(m.Body, "\r\n")) {
				t.Fatalf("not one line of JSON: %q", m.Body)
			}
			if f := body.Named(m.Format); f != nil && i == 0 {
				if _, err := f.Tree(m.Body); errors.Is(err, body.ErrSyntax) {
					t.Fatalf("no longer %s: %q", f.Name, m.Body)
				}
			}
			if m.Form != redact.JSON && m.Format != "json lines" && json.Valid([]byte(in)) && utf8.ValidString(in) && len(in) < payload.MaxDepth {
				t.Fatalf("JSON has form %d", m.Form)
			}
		}
	})
}
