//go:build unix

package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
)

// A chargingShop numbers its orders by itself, and charges for a client's last one. Its answers never show the charge.
type chargingShop struct {
	t        *testing.T
	payments string // their address
	hasBugs  bool   // each for the client of that name

	mu     sync.Mutex
	next   int
	orders map[string]int // by client
}

func (s *chargingShop) serve(w http.ResponseWriter, r *http.Request) {
	client := r.Header.Get("X-Client-Id")
	s.mu.Lock()
	if r.URL.Path == "/orders" {
		s.orders[client] = s.next
		s.next++
	}
	order := s.orders[client]
	s.mu.Unlock()
	if r.URL.Path == "/orders" {
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"id":%d}`, order)
		return
	}
	call := func(method, target, body string, header ...string) {
		send(s.t, http.DefaultClient, method, "http://"+s.payments+target, body,
			append(header, "X-Darkfork-Pair: "+r.Header.Get("X-Darkfork-Pair"), "X-Darkfork-Leg: "+r.Header.Get("X-Darkfork-Leg"))...)
	}
	now, product, tenant := time.Now(), 1, "north"
	charge := map[string]any{
		"amount": json.Number("5.00"), "orderId": order, "order": order, "description": fmt.Sprintf("Order #%d", order), "reference": fmt.Sprintf("shop-%d-full", order),
		"extra": json.Number("4000"), "idempotency_key": rand.Text(), "createdAt": now, "sent": float64(now.UnixMicro()) / 1e6,
	}
	if s.hasBugs {
		charge["extra"] = json.Number("4000.0")
		switch client {
		case "overcharged":
			charge["amount"] = json.Number("50.00")
		case "mixed-up":
			charge["description"] = fmt.Sprintf("Order #%d", order-1)
		case "misread":
			product = 2
		case "misfiled":
			tenant = "south"
		case "uncharged":
			return
		}
	}
	call(http.MethodGet, fmt.Sprintf("/products/%d?order=%d&signature=%s", product, order, rand.Text()), "")
	call(http.MethodPost, fmt.Sprintf("/orders/%d/charges?for=%[1]d", order), string(must(json.Marshal(charge))), "Content-Type: application/json", "X-Tenant: "+tenant)
}

func TestAWrongChargeFailsThoughItsAnswerWasPlayedBack(t *testing.T) {
	t.Parallel()
	var charges atomic.Int64
	payments := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			fmt.Fprintf(w, `{"charge":%d}`, charges.Add(1))
		}
	})
	dir, shared := t.TempDir(), "reads_only: false\ntap: {to: '"+payments+"', service: payments, playback: '127.0.0.1:0', playback_wait: 2s,\n"+
		"  routes: [{match: 'POST /orders/{id}/charges', fork: false}]}\n" // which must not hide a write
	tap := startCommand(t, "tap", dir, shared)
	prod := &chargingShop{t: t, payments: tap.listen, next: 121, orders: map[string]int{}}
	test := &chargingShop{t: t, payments: tap.awaitLog(`playback=(\S+)`), next: 9001, orders: map[string]int{}, hasBugs: true}
	s := startSidecar(t, dir, shared+legsConfig(startServer(t, prod.serve), startServer(t, test.serve)))
	for _, client := range []string{"healthy", "overcharged", "mixed-up", "misread", "misfiled", "uncharged"} {
		for _, path := range []string{"/orders", "/checkout"} {
			send(t, http.DefaultClient, http.MethodPost, "http://"+s.listen+path, "", "X-Client-Id: "+client)
		}
	}
	s.awaitMetric(`darkfork_requests_total{outcome="recorded"} 12`)
	s.stop()
	tap.stop()

	out, err := command(t, "parity", s.lake, "--format", "json").Output()
	got := []string{gjson.GetBytes(out, "[clients.pass,clients.fail]").Raw}
	for _, cause := range gjson.GetBytes(out, "causes.#.[path,kind,clients]").Array() {
		got = append(got, cause.Raw)
	}
	slices.Sort(got[1:])
	const write = `["write:payments POST /orders/{id}/charges`
	want := []string{
		"[1,5]", `["read:payments GET /products/{id} url","value",1]`,
		write + ` $.amount","value",1]`, write + ` $.description","value",1]`, write + ` header:x-tenant","value",1]`, write + `","missing",1]`,
	}
	if diff := cmp.Diff(want, got); diff != "" || exitStatus(err) != 1 || charges.Load() != 6 {
		t.Errorf("%d charges, %v:\n%s", charges.Load(), err, diff)
	}
	if stored := s.lakeText(); strings.Contains(stored, "Order #") || strings.Contains(stored, "shop-") {
		t.Errorf("the lake has a hidden value:\n%s", stored)
	}
}
