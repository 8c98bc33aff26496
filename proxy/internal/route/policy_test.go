package route

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/grpctest"
	"github.com/darkfork/darkfork/proxy/internal/schema"
)

func TestDecisions(t *testing.T) {
	routes := []Route{{Match: "POST /search", Read: new(true)}, {Match: "GET /health", Fork: new(false)}, {Match: "GET /logout", Read: new(false)}, {Match: "/clients/{client}"}}
	for _, c := range []struct {
		from, line, header, body string
		client                   string
		read, fork               bool
	}{
		{"", "GET /a", "X-Client-Id: C1", "", "C1", true, true},
		{"", "GET /a", "Accept: text/event-stream", "", "", true, false},
		{"", "GET /health", "", "", "", true, false},
		{"", "GET /logout", "", "", "", false, false},
		{"", "PURGE /a", "", "", "", false, false}, // an unknown method is a write
		{"route", "PUT /clients/C%202", "", "{}", "C 2", false, false},
		{"body:who.id", "POST /search", "", `{"who":{"id":12345678901234567890}}`, "12345678901234567890", true, true},
		{"query:cid", "GET http://shop.test/a?cid=C3", "", "", "C3", true, true},
	} {
		method, target, _ := strings.Cut(c.line, " ")
		r := httptest.NewRequest(method, target, nil)
		if name, value, ok := strings.Cut(c.header, ": "); ok {
			r.Header.Set(name, value)
		}
		policy, err := NewPolicy(Options{Routes: routes, ClientFrom: c.from})
		if err != nil {
			t.Fatal(err)
		}
		d := policy.Decide(r)
		if client := d.Client("", []byte(c.body)); client != c.client || d.Read != c.read || d.Fork != c.fork {
			t.Errorf("%s: got the client %q, read %v and fork %v", c.line, client, d.Read, d.Fork)
		}
	}
}

func TestTheHeadOfALostBodyNamesItsClient(t *testing.T) {
	files := schema.NewSource(grpctest.Files(), nil, nil)
	query := grpctest.Wire("Query", `{"clientId":"C1","cursor":"`+strings.Repeat("A", 100)+`"}`)
	frame := string(rpc.AppendFrame(nil, query))
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(query)
	_ = w.Flush() // the stream has no end
	for _, c := range []struct{ field, media, encoding, head, want string }{
		{"id", "json", "", `{"a":{"b":1},"id":"C1","data":"xx`, "C1"},
		{"id", "json", "", `{"id":"C1`, ""},
		{"id", "json", "", `{"id":12`, ""},
		{"id", "x-www-form-urlencoded", "", "id=C1&data=xx", "C1"},
		{"id", "x-www-form-urlencoded", "", "a=b&id=C1", ""},
		{"clientId", "grpc", "", frame[:20], "C1"},
		{"clientId", "grpc", "", frame[:8], ""},
		{"page", "grpc", "", frame[:20], ""},
		{"clientId", "grpc+json", "", frame[:5] + `{"clientId":"C1","cursor":"A`, "C1"},
		{"clientId", "grpc", "Grpc-Encoding", "\x01\x00\x01\x00\x00" + packed.String(), "C1"},
		{"clientId", "proto", "Content-Encoding", packed.String(), "C1"},
	} {
		r := httptest.NewRequest(http.MethodPost, grpctest.Path+"Get", nil)
		r.Header.Set("Content-Type", "application/"+c.media)
		r.Header.Set(c.encoding, "gzip")
		policy, err := NewPolicy(Options{ClientFrom: "body:" + c.field, Schemas: files})
		if err != nil {
			t.Fatal(err)
		}
		var pair capture.Pair
		d := policy.Decide(r)
		d.IdentifyByHead(&pair, []byte(c.head))
		if pair.Client != c.want {
			t.Errorf("%q as %s: got %q, want %q", c.head, c.media, pair.Client, c.want)
		}
	}
}

func TestAShareIsTheSameClientsEveryTime(t *testing.T) {
	var narrow, wide int
	for i := range 10_000 {
		id := strconv.Itoa(i)
		if inShare(0.5, id, "") {
			wide++
		}
		if inShare(0.1, id, "one pair") {
			narrow++
			if !inShare(0.5, id, "") || !inShare(0.1, id, "another") {
				t.Errorf("%s is not in the wider share, or not on another pair", id)
			}
		}
	}
	// Exact, since a release that chose other clients would change users' samples.
	if narrow != 1018 || wide != 5058 {
		t.Errorf("10%% has %d clients, and 50%% has %d", narrow, wide)
	}
}
