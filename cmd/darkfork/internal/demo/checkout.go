package demo

import (
	"context"
	"crypto/rand"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/proxy/replay"
)

const (
	// CheckoutLake is the folder of the checkout's lake, beside that of the weeks.
	CheckoutLake = "checkout-lake"

	shoppers  = 60
	bulkEvery = 20 // one shopper in this many makes a bulkOrder
)

// A Checkout is what happened when clients logged in, ordered and paid on an old and a new shop.
type Checkout struct {
	*parity.Result
	// The orders that each shop has as paid, and the charges that the provider has made.
	PaidOnProd, PaidOnTest, Charges int
}

var (
	session       = map[string]string{"Cookie": "session={{session}}", "Content-Type": "application/json"}
	checkoutSteps = []replay.Step{
		{Request: "POST /login", Extract: map[string]string{"session": "cookie:session"}},
		{Request: "POST /orders", Headers: session, Body: `{"amount":{{amount}}}`, Extract: map[string]string{"order": "$.id"}},
		{Request: "POST /orders/{{order}}/payment", Headers: session},
		{Request: "GET /orders/{{order}}", Headers: session},
	}
)

// checkout replays the shoppers into a lake of their own, with no routes or rules, and scores it.
func (d *demo) checkout(ctx context.Context) (*Checkout, error) {
	c := new(Checkout)
	if err := d.replayCheckout(ctx, c); err != nil {
		return nil, err
	}
	l, err := lake.Open(d.checkoutLake)
	if err != nil {
		return nil, err
	}
	c.Result, err = parity.Run(ctx, l, parity.Options{Redactor: d.redactor})
	return c, err
}

func (d *demo) replayCheckout(ctx context.Context, c *Checkout) (err error) {
	// A replay notes its writes, so as never to send one twice. The next demo has new shops.
	scratch := filepath.Join(d.checkoutLake, "_replay")
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	o := replay.Options{
		Run: "checkout", Steps: checkoutSteps, Writes: true, Concurrency: 20, Logger: discardLogger,
		Clients: filepath.Join(scratch, "shoppers.csv"), State: scratch, Recording: d.captureOptions(d.checkoutLake),
	}
	if err := files.Write(ctx, o.Clients, d.writeShoppers); err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()

	var charges atomic.Int64
	providerURL, err := serve(running, provider(&charges))
	if err != nil {
		return err
	}
	calls := d.captureOptions(d.checkoutLake)
	calls.OfCalls = true
	recorder, err := capture.NewRecorder(calls)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, recorder.Close(ctx)) }()
	tap, err := proxy.NewTap("payments", proxy.Options{Prod: proxy.Upstream{URL: providerURL}, Playback: &proxy.Playback{}, Recorder: recorder, Logger: discardLogger})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tap.Close(ctx)) }()

	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: o.Concurrency}}
	prod, test := &shop{client: client, lastID: 120}, &shop{client: client, lastID: 9000, isNew: true}
	var errs [4]error
	prod.payments, errs[0] = serve(running, tap)
	test.payments, errs[1] = serve(running, http.HandlerFunc(tap.ServePlayback))
	o.Proxy.Prod.URL, errs[2] = serve(running, prod.handler())
	o.Proxy.Test.URL, errs[3] = serve(running, test.handler())
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	_, err = replay.Run(ctx, o)
	c.PaidOnProd, c.PaidOnTest, c.Charges = prod.paid(), test.paid(), int(charges.Load())
	return err
}

func (d *demo) writeShoppers(w io.Writer) error {
	rows := [][]string{{"id", "amount"}}
	for i, a := range d.accounts[:shoppers] {
		amount := a.cash / 100
		if i%bulkEvery == 0 {
			amount += bulkOrder
		}
		rows = append(rows, []string{a.id, fmt.Sprintf("%.2f", amount)})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// provider returns the payment provider, which makes every charge that reaches it.
func provider(charges *atomic.Int64) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var c charge
		if err := json.NewDecoder(r.Body).Decode(&c); err != nil {
			http.Error(w, "not a charge", http.StatusBadRequest)
			return
		}
		charges.Add(1)
		c.ID = "ch_" + rand.Text()
		writeJSON(w, http.StatusCreated, c)
	})
}
