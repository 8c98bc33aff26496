package demo

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy"
)

const (
	// LiveRun is the name of the run that Traffic records.
	LiveRun = "today"

	// The first requests go at once, so that the report starts with causes. The rest are paced, and
	// end after about an hour.
	firstRequests = 200
	maxRequests   = 15_000
	pace          = 250 * time.Millisecond

	closeTimeout = 5 * time.Second
)

// Traffic sends the clients' requests through a proxy into the lake that Run has made in dir, until
// ctx ends or maxRequests are sent. The new service is as it was in BrokenWeek. Traffic calls flowing
// once the lake has the first pairs.
func Traffic(ctx context.Context, dir string, flowing func()) (err error) {
	d, err := newDemo(dir)
	if err != nil {
		return err
	}
	// The services outlast ctx, or the pairs under way would be recorded as failures of theirs.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	finish := func(c interface{ Close(context.Context) error }) {
		closing, cancel := context.WithTimeout(running, closeTimeout)
		defer cancel()
		err = errors.Join(err, c.Close(closing))
	}
	tap, err := capture.NewTap(d.captureOptions(d.lake))
	if err != nil {
		return err
	}
	defer finish(tap)
	recording := d.captureOptions(d.lake)
	recording.Run = LiveRun
	recorder, err := capture.NewRecorder(recording)
	if err != nil {
		return err
	}
	defer finish(recorder)
	o, err := d.startLegs(running, tap, BrokenWeek)
	if err != nil {
		return err
	}
	o.Recorder, o.Logger, o.ClientFrom = recorder, discardLogger, "route"
	sidecar, err := proxy.New(o)
	if err != nil {
		return err
	}
	defer finish(sidecar)
	url, err := serve(running, sidecar)
	if err != nil {
		return err
	}

	client := &http.Client{Transport: new(http.Transport), Timeout: closeTimeout}
	defer client.CloseIdleConnections()
	tick := time.Tick(pace)
	for n := 0; n < maxRequests && ctx.Err() == nil; n++ {
		a := d.accounts[n/len(pages)%len(d.accounts)]
		res, err := client.Get(url + "/clients/" + a.id + "/" + pages[n%len(pages)])
		if err != nil {
			return err
		}
		_, _ = io.Copy(io.Discard, res.Body) // the report shows an answer that broke off
		res.Body.Close()
		if n == firstRequests {
			_ = recorder.Flush(ctx) // and records that were not stored
			flowing()
		}
		if n >= firstRequests {
			select {
			case <-tick:
			case <-ctx.Done():
			}
		}
	}
	return nil
}
