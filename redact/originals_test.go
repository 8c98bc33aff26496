package redact

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
)

// remembered redacts a request and an answer under o, and returns them with their Originals.
func remembered(t *testing.T, o Options, x Exchange) (*Redactor, *Originals, Exchange) {
	t.Helper()
	o.Key, o.Originals = []byte("0123456789abcdef"), new(Originals)
	r, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	r.Redact(&x)
	return r, o.Originals, x
}

func TestOriginalsGiveBackWhatAnySettingHides(t *testing.T) {
	const body = `{"name":"MARA  \"Mo\" Öberg","accountId":80200112349876,"phone":"+46 70-123 45 67","total":12.5,"nextToken":"page-2","status":"open",` +
		`"by":{"mara@example.com":["C10042","a\nb \\ c"]},"link":"https://example.com/u?mail=mara%40example.com"}`
	for name, o := range map[string]Options{
		"none": {}, "strict": {Strict: true}, "fields": {Fields: []string{"total"}}, "paths": {Paths: []string{"$"}},
		"patterns": {Patterns: []string{"ope"}}, "normalize": {Normalize: []string{"case", "spaces", "digits"}},
	} {
		_, originals, x := remembered(t, o, Exchange{Client: "C10042", Messages: []Message{{URL: "/"}, {Body: []byte(body)}}})
		redacted := x.Messages[1].Body
		if bytes.Contains(redacted, []byte("MARA")) || bytes.Contains(redacted, []byte("80200112349876")) {
			t.Errorf("%s: the redactor wrote %s", name, redacted)
		}
		if got := originals.RevealJSON(string(redacted)); got != body || originals.Reveal(x.Client) != "C10042" {
			t.Errorf("%s: got %s of %s", name, got, originals.Reveal(x.Client))
		}
	}
}

func TestOriginalsNeverGiveBackACredential(t *testing.T) {
	for _, o := range []Options{{}, {Strict: true}, {Readable: []string{"$"}}, {Keep: []string{"authorization"}, Fields: []string{"cookie"}}} {
		_, originals, x := remembered(t, o, Exchange{Client: "zzkey12345", Secrets: []string{`q/7 "z`, "secret", "515151"}, Messages: []Message{
			{URL: "/in?api_key=zzkey12345", Header: http.Header{"Authorization": {"Bearer zzbearer99"}, "Cookie": {"sid=zzcookie77"}}, Body: []byte(`{"password":"zz1"}`)},
			{Body: []byte(`{"echo":"Mara sent zzbearer99, zzcookie77, zzkey12345, q/7 \"z and q%2F7+%22z","ref":515151,"access_token":"zz0123456789abcdef"}`)},
		}})
		request, answer := x.Messages[0], x.Messages[1]
		echo := originals.RevealJSON(string(answer.Body))
		got := originals.Reveal(x.Client+request.URL+request.Header.Get("Authorization")+request.Header.Get("Cookie")) +
			originals.RevealJSON(string(request.Body)) + echo
		for _, part := range []string{"zz", "q/7", "q%2F7", "515151", "[["} {
			if strings.Contains(got, part) || !strings.Contains(got, "Mara sent [secret:") || !json.Valid([]byte(echo)) {
				t.Errorf("%+v: looking for %s, got %s", o, part, got)
			}
		}
	}
}

func TestOriginalsOfBytes(t *testing.T) {
	r, originals, _ := remembered(t, Options{}, Exchange{Secrets: []string{"opensesame"}})
	for raw, want := range map[string]string{
		"page two": "page two", "\xff\x00": "base64:/wA=", "\x00\xac\x02": "varint:300", "\x02Mara": "text:Mara", "\x00": "base64:AA==",
		"\x02opensesame": "text:" + strings.Replace(string(r.AppendToken(nil, []byte("opensesame"))), "opaque", "secret", 1),
	} {
		if got := originals.Reveal(string(r.AppendToken(nil, []byte(raw)))); got != want {
			t.Errorf("%q is %q, want %q", raw, got, want)
		}
	}
}

func TestOriginalsAreBounded(t *testing.T) {
	r, originals, _ := remembered(t, Options{}, Exchange{})
	if token := r.Client("C10042"); originals.Reveal(token) != token {
		t.Error("an id that was only looked up is held")
	}
	originals.size = maxOriginalsSize - 1
	first, second := string(r.AppendToken(nil, []byte("one"))), string(r.AppendToken(nil, []byte("two")))
	if got := originals.Reveal(first + second); got != "one"+second || !originals.Full() {
		t.Errorf("got %s", got)
	}
}
