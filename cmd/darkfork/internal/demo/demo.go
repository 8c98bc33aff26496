// Package demo runs the weeks of a small migration through the real replay, fork,
// redactor, lake and scorer, on loopback. Beside them it runs a checkout, whose
// payments go through a tap with playback.
package demo

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/proxy/replay"
	"github.com/darkfork/darkfork/redact"
)

const (
	clients = 500

	// key redacts only made-up data, so it can be public. A fixed key gives the same tokens every
	// time.
	key = "the darkfork demo's public key"

	timeout = 5 * time.Minute

	config = `redact:
  readable: [description, prices, costBasis, risk, requestId]
parity:
  rules:
    - {path: $.meta.servedAt, within: 1m}
`
	configFile = "demo.yaml"
	// markerFile marks a lake as the demo's, so that a later demo may delete it.
	markerFile = ".demo"
)

// The demo logs nothing: errors are returned, or show in the report.
var discardLogger = slog.New(slog.DiscardHandler)

type demo struct {
	accounts         []account
	redactor         *redact.Redactor
	scoring          parity.Options
	lake, clientList string
	checkoutLake     string
}

func newDemo(dir string) (*demo, error) {
	var settings struct {
		Redact redact.Options
		Parity parity.Options
	}
	if err := yaml.Unmarshal([]byte(config), &settings); err != nil {
		return nil, err
	}
	settings.Redact.Key = []byte(key)
	redactor, err := redact.New(settings.Redact)
	if err != nil {
		return nil, err
	}
	settings.Parity.Command = settings.Parity.CommandLine(filepath.Join(dir, "lake"), filepath.Join(dir, configFile))
	return &demo{newAccounts(), redactor, settings.Parity, filepath.Join(dir, "lake"), filepath.Join(dir, "clients.csv"), filepath.Join(dir, CheckoutLake)}, nil
}

// Run replays a list of clients into dir/lake once for each week, and scores the last.
// It leaves the list, the config and the CheckoutLake in dir too.
func Run(ctx context.Context, dir string) (*parity.Result, *Checkout, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	d, err := newDemo(dir)
	if err != nil {
		return nil, nil, err
	}
	if err := d.prepare(ctx, filepath.Join(dir, configFile)); err != nil {
		return nil, nil, err
	}
	var (
		background  sync.WaitGroup // the checkout mostly waits, so it adds no time
		checkout    *Checkout
		checkoutErr error
	)
	background.Go(func() { checkout, checkoutErr = d.checkout(ctx) })
	result, err := d.migrate(ctx)
	background.Wait()
	return result, checkout, cmp.Or(err, checkoutErr)
}

func (d *demo) migrate(ctx context.Context) (*parity.Result, error) {
	for week := 1; week <= Weeks; week++ {
		if err := d.replay(ctx, week); err != nil {
			return nil, err
		}
	}
	return d.score(ctx)
}

// RunName returns the name of a week's run.
func RunName(week int) string { return fmt.Sprint("week-", week) }

// emptyLake makes an empty lake, in place of an earlier demo's.
func emptyLake(ctx context.Context, path string) error {
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := os.Stat(filepath.Join(path, markerFile)); err != nil && len(entries) > 0 {
		return fmt.Errorf("%s is not a demo's lake: choose another folder with --out", path)
	}
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return files.Write(ctx, filepath.Join(path, markerFile), func(io.Writer) error { return nil })
}

func (d *demo) prepare(ctx context.Context, configPath string) error {
	for _, path := range []string{d.lake, d.checkoutLake} {
		if err := emptyLake(ctx, path); err != nil {
			return err
		}
	}
	rows := [][]string{{"id", "segment"}}
	for _, a := range d.accounts {
		rows = append(rows, []string{a.id, a.segment()})
	}
	return errors.Join(
		files.Write(ctx, d.clientList, func(w io.Writer) error { return csv.NewWriter(w).WriteAll(rows) }),
		files.Write(ctx, configPath, func(w io.Writer) error { _, err := io.WriteString(w, config); return err }),
	)
}

func (d *demo) captureOptions(lake string) capture.Options {
	return capture.Options{Sink: capture.Folder(lake), Redactor: d.redactor, Logger: discardLogger}
}

func (d *demo) replay(ctx context.Context, week int) (err error) {
	tap, err := capture.NewTap(d.captureOptions(d.lake))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tap.Close(ctx)) }()
	running, stop := context.WithCancel(ctx)
	defer stop()

	o := replay.Options{Run: RunName(week), Recording: d.captureOptions(d.lake), Clients: d.clientList, Logger: discardLogger}
	for _, page := range pages {
		o.Steps = append(o.Steps, replay.Step{Request: "GET /clients/{{client}}/" + page})
	}
	o.Proxy, err = d.startLegs(running, tap, week)
	if err != nil {
		return err
	}
	_, err = replay.Run(ctx, o)
	return err
}

// pages are what each client asks for.
var pages = []string{"portfolio", "statement"}

// startLegs serves a week's services until ctx ends, and returns the options of a proxy before them.
func (d *demo) startLegs(ctx context.Context, tap *capture.Tap, week int) (o proxy.Options, err error) {
	for _, page := range pages {
		o.Routes = append(o.Routes, proxy.Route{Match: "GET /clients/{client}/" + page})
	}
	for upstream, v := range map[*proxy.Upstream]version{&o.Prod: {false, week}, &o.Control: {false, week}, &o.Test: {true, week}} {
		pricing := pricingClient{Client: &http.Client{Transport: tap.Transport("pricing", &http.Transport{MaxIdleConnsPerHost: 16})}}
		pricing.url, err = serve(ctx, v.pricing())
		if err != nil {
			return o, err
		}
		upstream.URL, err = serve(ctx, v.service(d.accounts, pricing))
		if err != nil {
			return o, err
		}
	}
	return o, nil
}

// serve serves handler on loopback until ctx ends, and returns its URL.
func serve(ctx context.Context, handler http.Handler) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: timeout}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go server.Serve(listener) //nolint:errcheck // it ends with Close, and a failure shows in the report
	return "http://" + listener.Addr().String(), nil
}

// Scoring returns the options by which the demo in dir judges its lake.
func Scoring(dir string) (parity.Options, error) {
	d, err := newDemo(dir)
	if err != nil {
		return parity.Options{}, err
	}
	return d.options(), nil
}

func (d *demo) options() parity.Options {
	o := d.scoring
	o.Redactor = d.redactor
	o.By = []string{"segment"}
	o.Clients = func(yield func(string, []string) bool) {
		for _, a := range d.accounts {
			if !yield(a.id, []string{a.segment()}) {
				return
			}
		}
	}
	return o
}

func (d *demo) score(ctx context.Context) (*parity.Result, error) {
	l, err := lake.Open(d.lake)
	if err != nil {
		return nil, err
	}
	o := d.options()
	o.KeepPairs = true // for the page
	return parity.Run(ctx, l, o)
}
