//go:build unix

package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
)

// quoteService accepts only the tokens, quotes and cursors that it has made up.
func quoteService(t *testing.T, firstQuote int64) string {
	var made sync.Map
	var quotes atomic.Int64
	mint := func(value string) string { made.Store(value, true); return value }
	return startServer(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json") // a guess takes some random texts for a font
		knows := func(value string) bool { _, ok := made.Load(value); return ok }
		switch after := r.URL.Query().Get("after"); {
		case r.URL.Path == "/login":
			fmt.Fprintf(w, `{"token":%q}`, mint(rand.Text()))
		case !knows(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")):
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/shops/1/tills/2/quotes":
			fmt.Fprintf(w, `{"quoteRef":%s,"price":5.50}`, mint(fmt.Sprint(firstQuote+quotes.Add(1))))
		case r.URL.Path == "/orders" && after == "":
			fmt.Fprintf(w, `{"nextCursor":%q}`, mint(rand.Text()))
		case knows(after), knows(strings.TrimPrefix(r.URL.Path, "/quotes/")):
			fmt.Fprint(w, `{"nextCursor":null}`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})
}

func TestNewTrafficPassesWithTheSuggestedMints(t *testing.T) {
	t.Parallel()
	legs := legsConfig(quoteService(t, 120), quoteService(t, 9000)) + "reads_only: false\n"
	// launch returns the verdict on new traffic under a config, and what that suggests.
	launch := func(config string) (verdict, suggested string) {
		s := startSidecar(t, t.TempDir(), legs+config)
		for client := range 3 {
			var token string
			ask := func(method, path, field string) string {
				answer := send(t, http.DefaultClient, method, "http://"+s.listen+path, "", fmt.Sprint("X-Client-Id: client-", client), "Authorization: Bearer "+token)
				return gjson.Get(answer, field).String()
			}
			token = ask("POST", "/login", "token")
			ask("GET", "/quotes/"+ask("POST", "/shops/1/tills/2/quotes", "quoteRef"), "")
			ask("GET", "/orders?after="+ask("GET", "/orders", "nextCursor"), "")
		}
		s.stop()
		result, _ := command(t, "parity", s.lake, "--format", "json").Output()
		text, _ := command(t, "parity", s.lake, "--suggest").Output()
		t.Logf("%s", text)
		return gjson.GetBytes(result, "verdict").Str, string(text)
	}

	// Until the test path takes the token, it shows no other value.
	verdict, first := launch("")
	if verdict == "pass" || !strings.Contains(first, "\n  - {match: POST /login, mints: [$.token]}\n") {
		t.Fatalf("with no routes: %s", verdict)
	}
	verdict, second := launch(first)
	if verdict != "fail" {
		t.Fatalf("with the token alone: %s", verdict)
	}
	if verdict, _ = launch(first + strings.Replace(second, "\nroutes:\n", "\n", 1)); verdict != "pass" {
		t.Fatalf("with all the mints: %s", verdict)
	}
}
