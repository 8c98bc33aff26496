// Package demo runs a small migration through the real proxy, redactor, lake and
// scorer, on loopback.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/redact"
)

const (
	clients = 1000

	// key guards only made-up data, so it can be public, and the tokens repeat.
	key = "the darkfork demo's public key"

	callers = 8
	timeout = time.Minute
)

// Run forks every client's request into the lake at dir, and scores them. Each
// call is a run of its own, so an earlier demo's lake is kept and does no harm.
func Run(ctx context.Context, dir string) (*parity.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	redactor, err := redact.New(redact.Options{Key: []byte(key)})
	if err != nil {
		return nil, err
	}
	run := "demo-" + time.Now().UTC().Format("20060102-150405")
	quiet := slog.New(slog.DiscardHandler) // what goes wrong is returned, or is in the report
	recorder, err := capture.NewRecorder(capture.Options{Sink: capture.Folder(dir), Redactor: redactor, Run: run, Logger: quiet})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(fork(ctx, proxy.Options{Recorder: recorder, Logger: quiet}), recorder.Close(ctx)); err != nil {
		return nil, err
	}
	l, err := lake.Open(dir)
	if err != nil {
		return nil, err
	}
	return parity.Run(ctx, l, parity.Options{Run: run})
}

func fork(ctx context.Context, o proxy.Options) error {
	book := newBook()
	for v, upstream := range map[version]*proxy.Upstream{oldVersion: &o.Prod, newVersion: &o.Test} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		server := &http.Server{Handler: v.service(book), ReadHeaderTimeout: timeout}
		defer server.Close()
		go server.Serve(listener) //nolint:errcheck // it ends with Close, and a failure shows in the report
		upstream.URL = "http://" + listener.Addr().String()
	}
	o.Routes, o.ClientFrom = []proxy.Route{{Match: "GET /clients/{client}/portfolio"}}, "route"
	p, err := proxy.New(o)
	if err != nil {
		return err
	}
	traffic, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}

	serving, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- p.Serve(serving, proxy.ServeOptions{Traffic: traffic, Drain: time.Millisecond}) }()
	err = callAll(ctx, "http://"+traffic.Addr().String(), book)
	stop()
	return errors.Join(err, <-served)
}

func callAll(ctx context.Context, base string, book []account) error {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: callers}}
	defer client.CloseIdleConnections()
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(callers)
	for _, a := range book {
		calls.Go(func() error {
			r, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/clients/"+a.id+"/portfolio", nil)
			if err != nil {
				return err
			}
			res, err := client.Do(r)
			if err != nil {
				return err
			}
			defer res.Body.Close()
			if res.StatusCode != http.StatusOK {
				return fmt.Errorf("a client got %s from the proxy", res.Status)
			}
			_, err = io.Copy(io.Discard, res.Body)
			return err
		})
	}
	return calls.Wait()
}
