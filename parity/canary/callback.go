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

	"github.com/darkfork/darkfork/internal/rest"
)

const (
	signatureHeader = "X-Darkfork-Signature"
	callbackTimeout = 10 * time.Second
	maxCallbackWait = time.Minute
)

// checkCallback does not quote the URL, which may hold a secret.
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

// post delivers a verdict in the background, if that is still to be done, for as long as
// the desk keeps it. A leader that dies may not have stored that it was taken, so the
// receiver may get it twice.
func (d *desk) post(e Experiment) {
	if !e.awaitsCallback() || d.tenant.Callback == "" || d.tenant.Token == "" {
		return
	}
	d.posting.Go(func() {
		wait := backoff.NewExponentialBackOff()
		wait.MaxInterval = maxCallbackWait * 2 / 3 // to which it adds up to a half
		for kept := true; kept; _, kept = d.find(e.ID) {
			err := d.tenant.deliver(d.term, e)
			if err == nil {
				e.Callback = &Delivery{Taken: now()}
				_ = d.keep(e) // if it fails, the term ends
				return
			}
			if d.term.Err() == nil && e.Callback.Problem != err.Error() {
				d.Logger.Warn("the callback has not taken a verdict, and will be tried until it does", "tenant", e.Tenant, "experiment", e.ID, "why", err)
			}
			e.Callback = &Delivery{Problem: err.Error()}
			if d.show(e); sleep(d.term, wait.NextBackOff()) != nil {
				return
			}
		}
	})
}

// deliver sends the same body every time. The signature covers the time of sending too, so
// that a receiver can refuse a copy that somebody has kept.
func (t *tenant) deliver(ctx context.Context, e Experiment) error {
	e.Callback = nil
	body, err := json.Marshal(e)
	if err != nil {
		return err
	}
	sent, mac := time.Now().Unix(), hmac.New(sha256.New, []byte(t.Token))
	fmt.Fprintf(mac, "%d.%s", sent, body)
	header := http.Header{"Content-Type": {"application/json"}, signatureHeader: {fmt.Sprintf("t=%d,v1=%x", sent, mac.Sum(nil))}}
	ctx, cancel := context.WithTimeout(ctx, callbackTimeout)
	defer cancel()
	answer, err := rest.Send(ctx, http.MethodPost, t.Callback, header, body, 0)
	if err != nil {
		return err
	}
	return answer.Err()
}
