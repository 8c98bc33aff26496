package replay

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/redact"
)

// newShop starts a service that knows only the sessions and the orders that it made itself.
func newShop(t *testing.T, firstID int64) proxy.Upstream {
	var last atomic.Int64
	var owners sync.Map
	last.Store(firstID)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /login", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"access_token":%q}`, rand.Text()) })
	mux.HandleFunc("POST /orders", func(w http.ResponseWriter, r *http.Request) {
		id := fmt.Sprint(last.Add(1))
		owners.Store(id, r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"id":%s}`, id)
	})
	mux.HandleFunc("GET /orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		if owner, _ := owners.Load(r.PathValue("id")); owner != r.Header.Get("Authorization") {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintf(w, `{"id":%s}`, r.PathValue("id"))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return proxy.Upstream{URL: server.URL}
}

func TestAReplayFollowsSessionsAndIDs(t *testing.T) {
	t.Parallel()
	dir, list := t.TempDir(), "id\n"
	for i := range 20 {
		list += fmt.Sprintf("C%03d\n", i)
	}
	must(0, os.WriteFile(filepath.Join(dir, "clients.csv"), []byte(list), 0o600))
	bearer := map[string]string{"Authorization": "Bearer {{session}}"}
	must(Run(t.Context(), Options{
		Run: "r", Clients: filepath.Join(dir, "clients.csv"), Writes: true, State: filepath.Join(dir, "state"), Logger: slog.New(slog.DiscardHandler),
		Steps: []Step{
			{Request: "POST /login", Extract: map[string]string{"session": "$.access_token"}},
			{Request: "POST /orders", Headers: bearer, Extract: map[string]string{"order": "$.id"}},
			{Request: "GET /orders/{{order}}", Headers: bearer},
		},
		Proxy:     proxy.Options{Prod: newShop(t, 0), Test: newShop(t, 3)},
		Recording: capture.Options{Sink: capture.Folder(filepath.Join(dir, "lake")), Redactor: must(redact.New(redact.Options{Key: []byte("sixteen bytes or more")}))},
	}))

	agree := 0
	for _, file := range must(filepath.Glob(filepath.Join(dir, "lake", "*", "*", "*", "*", "*"))) {
		for line := range bytes.Lines(must(os.ReadFile(file))) {
			if pair := gjson.ParseBytes(line); pair.Get("test.same").Bool() && pair.Get("test.status").Int()/100 == 2 {
				agree++
			}
		}
	}
	if agree != 60 {
		t.Errorf("%d of 60 pairs agree", agree)
	}
}
