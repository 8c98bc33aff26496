package canary

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/darkfork/darkfork/internal/pause"
)

const (
	signatureHeader = "X-Darkfork-Signature"
	callbackTimeout = 10 * time.Second
	maxCallbackWait = time.Minute
)

// checkCallback's errors do not quote the URL, which may hold a secret.
func checkCallback(address string) error {
	switch u, err := url.Parse(address); {
	case address == "":
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("callback: give a URL, such as https://publisher.internal/verdicts")
	case u.User != nil:
		return errors.New("callback: the URL holds credentials, which would not be sent: have the receiver check the signature")
	}
	return nil
}

func (e *Experiment) awaitsCallback() bool { return e.Callback != nil && e.Callback.Taken.IsZero() }

// startCallback delivers a verdict in the background, unless it has been delivered. It retries
// for as long as the queue retains the experiment. A leader may die before it stores the
// delivery, so the receiver may get a verdict twice.
func (q *tenantQueue) startCallback(e Experiment) {
	if !e.awaitsCallback() || q.tenant.Callback == "" || q.tenant.Token == "" {
		return
	}
	q.callbacks.Go(func() {
		wait := backoff.NewExponentialBackOff()
		wait.MaxInterval = maxCallbackWait * 2 / 3 // jitter adds up to a half
		for retained := true; retained; _, retained = q.find(e.ID) {
			err := q.deliver(e)
			if err == nil {
				e.Callback = &Delivery{Taken: now()}
				_ = q.persist(e) // a failure cancels the queue
				return
			}
			if q.ctx.Err() == nil && e.Callback.Problem != err.Error() {
				q.Logger.Warn("the callback has not taken a verdict, and will be tried until it does", "tenant", e.Tenant, "experiment", e.ID, "why", err)
			}
			e.Callback = &Delivery{Problem: err.Error()}
			q.update(e)
			if pause.For(q.ctx, wait.NextBackOff()) != nil {
				return
			}
		}
	})
}

// deliver makes one attempt, with the same body every time. The signature also covers the time
// of sending, so that a receiver can reject a replayed request.
func (q *tenantQueue) deliver(e Experiment) error {
	e.Callback = nil
	body, err := json.Marshal(e)
	if err != nil {
		return err
	}
	sent := time.Now().Unix()
	mac := hmac.New(sha256.New, []byte(q.tenant.Token))
	fmt.Fprintf(mac, "%d.%s", sent, body)
	header := http.Header{"Content-Type": {"application/json"}, signatureHeader: {fmt.Sprintf("t=%d,v1=%x", sent, mac.Sum(nil))}}
	ctx, cancel := context.WithTimeout(q.ctx, callbackTimeout)
	defer cancel()
	res, err := q.client.Send(ctx, http.MethodPost, q.tenant.Callback, header, body, 0)
	if err != nil {
		return err
	}
	return res.Err()
}
