package proxy_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/redact"
)

// A Proxy is an http.Handler, so it can sit anywhere in a program's own server.
func Example() {
	service := func(answer string) *httptest.Server {
		return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, answer, r.URL) }))
	}
	prod, test := service("old "), service("new ")
	defer prod.Close()
	defer test.Close()
	lake, _ := os.MkdirTemp("", "lake")
	defer os.RemoveAll(lake)

	redactor, _ := redact.New(redact.Options{Key: []byte("a key of 16 bytes or more")})
	recorder, _ := capture.NewRecorder(capture.Options{Sink: capture.Folder(lake), Redactor: redactor})
	fork, err := proxy.New(proxy.Options{Prod: proxy.Upstream{URL: prod.URL}, Test: proxy.Upstream{URL: test.URL}, Recorder: recorder})
	if err != nil {
		log.Print(err)
		return
	}

	client := httptest.NewRecorder()
	http.StripPrefix("/api", fork).ServeHTTP(client, httptest.NewRequest(http.MethodGet, "/api/total", nil))
	fmt.Println(client.Body)

	// The Proxy closes first, so that its last pairs reach the Recorder.
	fmt.Println(fork.Close(context.Background()), recorder.Close(context.Background()))
	fmt.Println(recorder.Tally().Recorded, "pair")
	// Output:
	// old /total
	// <nil> <nil>
	// 1 pair
}
