//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
)

// startScoring stands in for an orchestrator with -dark: it starts a dark experiment, and renews
// it until stop is called.
func (c *sidecar) startScoring() (stop func()) {
	if !*dark {
		return func() {}
	}
	send := func(method string, message any) (report canaryapi.Report) {
		r := must(http.NewRequest(method, c.admin+canaryapi.Path(canaryapi.Dark, "bench"), bytes.NewReader(must(json.Marshal(message)))))
		r.Header.Set("Authorization", "Bearer "+adminToken)
		res, err := client.Do(r)
		check(err)
		defer res.Body.Close()
		if res.StatusCode != http.StatusOK {
			panic("the proxy refuses the experiment: " + res.Status)
		}
		check(json.NewDecoder(res.Body).Decode(&report))
		return report
	}
	send(http.MethodPut, canaryapi.StartRequest{V: canaryapi.Version, Lease: canaryapi.MaxLease, Window: time.Hour, Settings: []byte("{}")})
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for next := 0; ctx.Err() == nil; time.Sleep(time.Second) {
			next = send(http.MethodPost, canaryapi.RenewRequest{From: next}).Next
		}
	}()
	return func() {
		cancel()
		<-ended
	}
}
