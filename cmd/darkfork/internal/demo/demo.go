// Package demo runs a small migration through the real replay, fork, redactor, lake
// and scorer, on loopback.
package demo

import (
	"context"
	"encoding/csv"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/proxy/replay"
	"github.com/darkfork/darkfork/redact"
)

const (
	clients = 1000

	// key guards only made-up data, so it can be public, and the tokens repeat.
	key = "the darkfork demo's public key"

	timeout = time.Minute
)

// Run replays a list of clients, which it leaves in dir, into dir/lake, and scores
// them. Each call is a run of its own, so an earlier demo's lake does no harm.
func Run(ctx context.Context, dir string) (*parity.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	redactor, err := redact.New(redact.Options{Key: []byte(key)})
	if err != nil {
		return nil, err
	}
	book := newBook()
	o := replay.Options{
		Run:       "demo-" + time.Now().UTC().Format("20060102-150405"),
		Steps:     []replay.Step{{Request: "GET /clients/{{client}}/portfolio"}},
		Recording: capture.Options{Sink: capture.Folder(filepath.Join(dir, "lake")), Redactor: redactor},
		Clients:   filepath.Join(dir, "clients.csv"),
		Logger:    slog.New(slog.DiscardHandler), // what goes wrong is returned, or is in the report
	}
	o.Proxy.Routes = []proxy.Route{{Match: "GET /clients/{client}/portfolio"}}
	if err := files.Write(ctx, o.Clients, func(w io.Writer) error { return writeList(w, book) }); err != nil {
		return nil, err
	}
	for v, upstream := range map[version]*proxy.Upstream{oldVersion: &o.Proxy.Prod, newVersion: &o.Proxy.Test} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		server := &http.Server{Handler: v.service(book), ReadHeaderTimeout: timeout}
		defer server.Close()
		go server.Serve(listener) //nolint:errcheck // it ends with Close, and a failure shows in the report
		upstream.URL = "http://" + listener.Addr().String()
	}
	if _, err := replay.Run(ctx, o); err != nil {
		return nil, err
	}
	l, err := lake.Open(filepath.Join(dir, "lake"))
	if err != nil {
		return nil, err
	}
	return parity.Run(ctx, l, parity.Options{Run: o.Run})
}

func writeList(w io.Writer, book []account) error {
	rows := [][]string{{"id", "currency"}}
	for _, a := range book {
		rows = append(rows, []string{a.id, a.currency})
	}
	return csv.NewWriter(w).WriteAll(rows)
}
