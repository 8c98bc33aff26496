//go:build browser

package report_test

import (
	"testing"

	"github.com/darkfork/darkfork/parity"
)

func TestPageNamesAClientsMissedWrite(t *testing.T) {
	r := richResult()
	r.Results[0].MissedWrite = &parity.MissedWrite{Route: "POST /<b>orders", Time: r.First, ID: "p1", Reason: "shed"}
	b := newBrowser(t)
	b.open(r)
	b.click(".client .opener")
	b.expectText("#rows .panel", "Likely cause: the test path missed the write POST /<b>orders (shed)", "pair p1")
}
