package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/server"
)

func Example() {
	dir, err := os.MkdirTemp("", "lake")
	exitOn(err)
	defer os.RemoveAll(dir)
	exitOn(os.WriteFile(filepath.Join(dir, "pairs.ndjson"), []byte(`{"v":1,"kind":"pair","id":"1","time":"2026-12-25T10:00:00Z","client":"a",`+
		`"route":"GET /portfolio","prod":{"status":200,"json":{"total":100.00}},"test":{"status":200,"json":{"total":102.00}}}`+"\n"), 0o600))
	l, err := lake.Open(dir)
	exitOn(err)
	listener, err := server.Listen("127.0.0.1:0", "")
	exitOn(err)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() {
		served <- server.Serve(ctx, listener, l, server.Options{Parity: parity.Options{Threshold: "1%"}, Logger: slog.New(slog.DiscardHandler)})
	}()

	res, err := http.Get("http://" + listener.Addr().String() + "/api/v1/report")
	exitOn(err)
	defer res.Body.Close()
	var result parity.Result
	exitOn(json.NewDecoder(res.Body).Decode(&result))
	fmt.Printf("%s: %s\n", result.Verdict, result.Reason)

	stop()
	exitOn(<-served)
	// Output: fail: 0% of clients pass; 99% must
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
