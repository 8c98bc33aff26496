package replay_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/proxy/replay"
	"github.com/darkfork/darkfork/redact"
)

func Example() {
	redactor, err := redact.New(redact.Options{Key: []byte("sixteen bytes or more")})
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "replay")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	clients, lake := filepath.Join(dir, "clients.csv"), filepath.Join(dir, "lake")
	if err := os.WriteFile(clients, []byte("id\nC001\nC002\nC003\n"), 0o600); err != nil {
		fmt.Println(err)
		return
	}
	service := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"accounts": [{"id": 1}, {"id": 2}]}`)
	})
	prod, test := httptest.NewServer(service), httptest.NewServer(service)
	defer prod.Close()
	defer test.Close()

	summary, err := replay.Run(context.Background(), replay.Options{
		Run:     "week-52",
		Clients: clients,
		Steps: []replay.Step{
			{Request: "GET /clients/{{client}}/accounts", Extract: map[string]string{"account": "$.accounts[*].id"}},
			{Request: "GET /accounts/{{account}}/holdings", ForEach: "account"},
		},
		Proxy:     proxy.Options{Prod: proxy.Upstream{URL: prod.URL}, Test: proxy.Upstream{URL: test.URL}},
		Recording: capture.Options{Sink: capture.Folder(lake), Redactor: redactor},
		Logger:    slog.New(slog.DiscardHandler),
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(summary.Clients, "clients,", summary.Pairs, "pairs")
	// Output: 3 clients, 9 pairs
}
