package canary_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/darkfork/darkfork/parity/canary"
)

// A publisher announces a version, and waits. Here no cluster is up.
func Example() {
	store, err := os.MkdirTemp("", "experiments")
	check(err)
	defer os.RemoveAll(store)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() {
		served <- canary.Serve(ctx, listener, canary.Options{
			Store: store, AdminToken: "secret", Logger: slog.New(slog.DiscardHandler),
			Tenants: map[string]canary.Tenant{"catalog": {
				Proxies:  []string{"http://127.0.0.1:0"},
				Baseline: []string{"http://127.0.0.1:0/baseline"}, Canary: []string{"http://127.0.0.1:0/canary"},
				ReadyWithin: time.Millisecond,
			}},
		})
	}()

	client := canary.Client{URLs: []string{"http://" + listener.Addr().String()}, Token: "secret"}
	e, err := client.Announce(ctx, canary.Announcement{Tenant: "catalog", Version: "42"})
	check(err)
	e, err = client.Wait(ctx, e.ID, nil)
	check(err)
	fmt.Printf("%s, %.40s\n", e.Verdict, e.Reason)

	stop()
	check(<-served)
	// Output: inconclusive, aborted: the canary cluster is unhealthy
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
