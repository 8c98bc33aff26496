//go:build browser

package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/darkfork/darkfork/parity"
)

func TestPageShowsAPairWhole(t *testing.T) {
	b := newBrowser(t)
	b.open(scorePairs(t, excusingRules, parity.Options{Pair: "p0"}, excusedPair))
	b.expectText(".pv-differences", "$.holdings[2], which is [0] on the test path", "rule 1 allows $.cash to differ by up to 0.01", "production gave 101.2")
	b.expectText(".pv-bodies .pv-counts", "≠", "[name:0123456789abcdef]", "[name:fedcba9876543210]")
	b.expectText(".pv-bodies .pv-excused", "≈", `"cash": 0.10`, `"cash": 0.11`)
	b.expectText(".pv-bodies .pv-token", "^[name:0123456789abcdef]$")
	b.expectText(".pv-answers", "200 in 12", "200 in 31", "Control leg")
	b.expectText(".pv-answers .pv-counts", "no-store", "max-age=60")
	b.expectText(".pv-answers .pv-shared", "content-type")
	b.expectText(".pv-request", "GET /x?at=")

	const folded = `!document.querySelector('.pv-bodies').innerText.includes('"e": 5')`
	b.expectTrue(folded)
	b.do(chromedp.Focus(chromedp.CSS(".pv-bodies .pv-fold")), chromedp.KeyEvent(kb.Enter))
	b.expectText(".pv-bodies .pv-row:focus", `"d": 4`)
	b.expectText(".pv-bodies", `"e": 5`, "<img src=x>")
	b.expectTrue(`!document.querySelector('img')`)

	b.click(".pv-differences button")
	b.expectText(".pv-bodies .pv-counts:focus", `"owner"`)

	b.do(chromedp.EmulateViewport(375, 700))
	b.expectTrue(`document.documentElement.scrollWidth <= 375 && [...document.querySelectorAll('.pv-grid')].every(e => e.scrollWidth <= e.clientWidth)`)
	b.expectTrue(`!document.querySelector('.pv-same > .pv-test').checkVisibility()`)
}

func TestPageMakesFewRowsOfALargePair(t *testing.T) {
	list := func(total int) string {
		return "[" + strings.Repeat(fmt.Sprintf(`{"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1,"h":1,"total":%d},`, total), 2000) + "0]"
	}
	b := newBrowser(t)
	b.open(scorePairs(t, "{}", parity.Options{Pair: "p0"}, `"prod":{"status":200,"json":`+list(1)+`},"test":{"status":200,"json":`+list(2)+"}"))
	b.expectText(".pv-bodies > .pv-fold:last-child", "with a difference in")
	b.expectTrue(`document.querySelectorAll('.pv-row').length < 500`)

	b.click(".pv-differences .pv-fold")
	b.click(".pv-differences .pv-row:last-child button")
	b.expectText(".pv-bodies .pv-counts:focus", `"total": 1`, `"total": 2`)
	b.click(".pv-bodies > .pv-fold:last-child")
	b.expectTrue(`document.querySelectorAll('.pv-row').length < 1200`)
}

func TestPageShowsTheCallsThatMayExplainAPairBeforeItsBodies(t *testing.T) {
	r := scorePairs(t, excusingRules, parity.Options{Pair: "p0"}, excusedPair)
	p := &r.Pair.Pairs[0]
	p.Calls = []parity.Call{{Leg: "test", Service: "prices", Request: parity.Request{Method: "POST", URL: "/quotes", Body: `{"lots":2}`}}}
	p.CallDifferences = []parity.CallDifference{{Service: "prices", Route: "POST /quotes", Values: parity.Values{Prod: []byte("1.5"), Test: []byte("150")}}}
	b := newBrowser(t)
	b.open(r)
	b.expectText(".pv section:nth-of-type(2)", "Differences between the calls", "150", "may be why the answers differ")
	b.expectText(".pv-calls", "Test path → prices", `{"lots":2}`)
}
