//go:build browser

package report_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/darkfork/darkfork/parity"
)

// A browser fails its test on any console message, and on any request but for a report itself.
type browser struct {
	testing.TB
	ctx context.Context
	dir string

	server       *atomic.Pointer[string] // the address of the live page, if there is one
	requestsFail *atomic.Bool            // the test makes requests fail
}

func newBrowser(t testing.TB) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 1000),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, giveUp := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(giveUp)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)

	b := browser{t, ctx, t.TempDir(), new(atomic.Pointer[string]), new(atomic.Bool)}
	var mu sync.Mutex
	var faults []string
	err = chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if server := b.server.Load(); e.Request.URL != b.address() && (server == nil || !strings.HasPrefix(e.Request.URL, *server)) {
				faults = append(faults, "a request for "+e.Request.URL)
			}
		case *runtime.EventExceptionThrown:
			faults = append(faults, e.ExceptionDetails.Exception.Description)
		case *runtime.EventConsoleAPICalled:
			faults = append(faults, fmt.Sprint("a call of console.", e.Type))
		case *log.EventEntryAdded:
			if !b.requestsFail.Load() || !strings.HasPrefix(e.Entry.Text, "Failed to load resource") {
				faults = append(faults, e.Entry.Text)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	return b
}

func (b browser) address() string {
	return (&url.URL{Scheme: "file", Path: filepath.Join(b.dir, "report.html")}).String()
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func (b browser) save(r *parity.Result) (size int) {
	page := render(b, "html", r)
	if err := os.WriteFile(filepath.Join(b.dir, "report.html"), []byte(page), 0o600); err != nil {
		b.Fatal(err)
	}
	return len(page)
}

func (b browser) load() {
	b.Helper()
	b.do(chromedp.Navigate(b.address()), chromedp.WaitNotPresent(chromedp.CSS("[aria-busy]")))
}

func (b browser) open(r *parity.Result) {
	b.Helper()
	b.save(r)
	b.load()
}

func (b browser) click(selector string) {
	b.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b browser) search(text string) {
	b.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](`document.getElementById('search').select()`), chromedp.SendKeys(chromedp.CSS("#search"), text))
}

// expectText waits until the first element that selector matches shows each of the parts. ^ and $ stand around its text.
func (b browser) expectText(selector string, parts ...string) {
	b.Helper()
	shown := fmt.Sprintf(`(e => e?.checkVisibility() ? '^' + e.innerText + '$' : '')(document.querySelector(%q))`, selector)
	wanted, _ := json.Marshal(parts)
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool](fmt.Sprintf(`%s.every(part => %s.includes(part))`, wanted, shown))); err != nil {
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](shown))
		b.Fatalf("%s shows %q, want %q in it (%v)", selector, text, parts, err)
	}
}

func (b browser) expectTrue(condition string) {
	b.Helper()
	if ok, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](condition)); !ok {
		b.Fatalf("%s does not hold (%v)", condition, err)
	}
}

func TestPageSearchesSortsAndOpens(t *testing.T) {
	b := newBrowser(t)
	b.open(richResult())
	b.expectText("#found", "^10$")
	for text, found := range map[string]string{"ADA": "^1 of", "252f10c8": "^1 of", "b27e5d10": "^2 of", "holdings[*] total": "^1 of", "nobody": "^0 of"} {
		b.search(text)
		b.expectText("#found", found)
	}
	b.search(kb.Backspace)

	b.click("[data-sort=compared]")
	b.expectText("[aria-sort=descending]", "Compared")
	b.expectText(".client", "cd0aa985")
	b.click("[data-sort=compared]")
	b.expectText("[aria-sort=ascending]", "Compared")
	b.expectText(".client", "3f79bb7b")

	b.click("[data-change='newly failing']")
	b.expectText("#found", "^2 of")
	b.click(".client .opener")
	b.expectText("#rows .panel", "100.00\t106.00", "the answer from prices", `--run 2026-W52 --client '[client:252f10c83610ebca]'`)
	b.expectText("#rows .usual", "query:nonce")

	b.click(".cause .opener")
	b.expectText(".cause .panel", "seen in 3 of 3 failing pairs", "25.50")
	b.click(".cause .panel button")
	b.expectText("#found", "^3 of")
	b.click("#with")
	b.expectText("#found", "^10$")
}

func TestPageSaysHowHiddenValuesDiffer(t *testing.T) {
	b := newBrowser(t)
	b.open(hiddenResult(t, parity.Options{}, `"fund":"[text:aaaaaaaaaaaaaaaa]"`, `"fund":"[text:bbbbbbbbbbbbbbbb]"`, "case"))
	b.expectText(".hidden-values", "--only '"+hiddenClient+"' --show", `redact: {readable: ["$.fund"]}`)
	b.click(".client .opener")
	b.expectText("#rows .panel .test", "^[text:bbbbbbbbbbbbbbbb]\nonly in case$")
	b.expectTrue(`!document.querySelector('mark')`)
}

func TestPageWorksByKeyboard(t *testing.T) {
	b := newBrowser(t)
	b.open(richResult())
	b.do(chromedp.Focus(chromedp.CSS("#search")), chromedp.KeyEvent(kb.Tab+"p"))
	b.expectText("#found", "^3 of")
	b.do(chromedp.KeyEvent(kb.Tab + kb.Tab + kb.Enter))
	b.expectText("[aria-sort=ascending]", "Client")
	b.do(chromedp.KeyEvent(strings.Repeat(kb.Tab, 8) + kb.Enter))
	b.expectText(":focus-visible[aria-expanded=true]", "cd0aa985")
	b.expectText("#rows .panel", "is forgiven")
	b.do(chromedp.KeyEvent(" "))
	b.expectTrue(`!document.querySelector('#rows .panel')`)
}

func TestPageShowsHostileTextAsText(t *testing.T) {
	b := newBrowser(t)
	b.open(withInjectedText(suggestingResult(), hostile))
	b.search("<img ada")
	b.expectText("#found", "^1 of")
	b.click(".client .opener")
	b.expectText("#rows .panel", "</script><img src=evil", `\u202e`, `--client "$(printf`)
	b.expectTrue(`!document.querySelector('img')`)

	b.open(withInjectedText(explainedResult(), hostile))
	b.expectText(".pair", "</script><img src=evil")
	b.open(judgeLines(t, "stdin"))
	b.expectText("h1", "the lake holds no pairs")
}

func TestPageReadsCompressedClients(t *testing.T) {
	r := largeResult(12_000)
	c := &r.Results[5678]
	c.Client, r.Results[7].Client = hostile+"needle", strings.Repeat("x", 410) // the second is cut
	if strings.Contains(render(t, "html", r), "needle") {
		t.Fatal("the page is not compressed")
	}
	b := newBrowser(t)
	b.open(r)
	b.click("#next")
	b.expectText("#range", "26 to 50 of 12,000")
	b.expectText(".client", r.Results[25].Client)
	b.search("needle")
	b.click(".client .opener")
	for _, d := range c.Differences {
		b.expectText("#rows .panel", d.ID, string(d.Prod)+"\t"+string(d.Test))
	}
	b.do(chromedp.SetValue(chromedp.CSS("#search"), r.Results[7].Client))
	b.expectText("#found", "^1 of")
	b.click("#all-causes")
	b.expectText(".cause:last-child", "field39")
}

func TestPageSaysWhatItHadNoRoomFor(t *testing.T) {
	r := largeResult(150_000)
	b := newBrowser(t)
	b.open(r)
	b.expectText("#notice", "To stay under 10 MB")
	for place, want := range map[int]string{0: r.Results[0].Differences[2].ID, 74_999: "room only for the worst", 149_999: "no room"} {
		b.search(r.Results[place].Client[8:20])
		b.click(".client .opener")
		b.expectText("#rows .panel", want)
		b.copyTicket("#rows", r.Results[place].Client, "--client")
	}
}

// BenchmarkPage times a page of 150,000 clients from its address to its first rows.
func BenchmarkPage(b *testing.B) {
	tab := newBrowser(b)
	size := tab.save(largeResult(150_000))
	for b.Loop() {
		tab.load()
	}
	b.ReportMetric(float64(size), "page-bytes")
}

func TestPageListsTheLargestErrorFirst(t *testing.T) {
	b := newBrowser(t)
	b.open(scoreBodies(t, parity.Options{}, [2]string{`{"total":1.5}`, `{"total":18}`}, [2]string{`{"total":1.5}`, `{"total":150}`}))
	b.expectText(".client", "c1", "×100")
}
