//go:build browser

package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
)

const plantedTag = `</script><img src=evil onerror=alert(1)>`

// accountPair is a pair of the run w52. A client whose number is under 30 gets a total that is 100 times too large.
func accountPair(id string, client int) string {
	total := 100 + client
	if client < 30 {
		total *= 100
	}
	body := func(total int, trace string) string {
		return fmt.Sprintf(`{"status":200,"json":{"note":%q,"trace":%q,"total":%d.5}}`, plantedTag, trace, total)
	}
	return fmt.Sprintf(`{"v":1,"kind":"pair","id":%q,"time":"2026-12-25T10:00:00Z","run":"w52","source":"live","client":"c%02d","route":"GET /accounts/{id}",`+
		`"request":{"method":"GET","url":"/accounts/%[2]d"},"prod":%s,"test":%s}`+"\n", id, client, body(100+client, "a"), body(total, "b"))
}

func accountLake() (lines string) {
	for client := range 60 {
		lines += accountPair(fmt.Sprintf("pair-of-%02d", client), client)
	}
	return lines
}

var accountOptions = parity.Options{Rules: []parity.Rule{{Path: "$.trace", Ignore: true}}, Command: []string{"darkfork", "parity", "my lake"}, KeepPairs: true}

func accountResult(t *testing.T, o parity.Options) *parity.Result {
	t.Helper()
	r, err := parity.Run(t.Context(), lake.FromReader("stdin", strings.NewReader(accountLake())), o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (b browser) eval(script string) {
	b.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](script))
}

func (b browser) waitUntil(condition string) {
	b.Helper()
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool]("!!("+condition+")")); err != nil {
		b.Fatalf("%s never holds (%v)", condition, err)
	}
}

// press tabs to the first element that a selector matches, and presses Enter.
func (b browser) press(selector string) {
	b.Helper()
	b.waitUntil(fmt.Sprintf(`document.querySelector(%q)?.checkVisibility()`, selector))
	for range 100 {
		switch way, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf(`(e => e === document.activeElement ? 'here' :
			e.compareDocumentPosition(document.activeElement) & Node.DOCUMENT_POSITION_FOLLOWING ? 'back' : '')(document.querySelector(%q))`, selector))); way {
		case "here":
			b.do(chromedp.KeyEvent(kb.Enter))
			return
		case "back":
			b.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(chromedp.ModifierShift)))
		default:
			b.do(chromedp.KeyEvent(kb.Tab))
		}
	}
	b.Fatalf("the keyboard does not reach %s", selector)
}

// copyTicket presses the copy button in a part of the page, and checks what a paste then gives.
func (b browser) copyTicket(within string, parts ...string) string {
	b.Helper()
	b.press(within + " [data-ticket]")
	b.expectText(within+" .copied .pass", "Copied")
	return b.paste(parts...)
}

// paste returns the clipboard's text, which must have the parts.
func (b browser) paste(parts ...string) string {
	b.Helper()
	b.eval(`window.pasted = null; document.addEventListener('paste', e => window.pasted = e.clipboardData.getData('text/plain'), {once: true})`)
	if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kb.KeyDown, Commands: []string{"paste"}}); err != nil {
		b.Fatal(err)
	}
	text, err := chromedp.Run(b.ctx, chromedp.Poll[string](`window.pasted`))
	if err != nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
		b.Fatalf("the clipboard has %q, want %q in it (%v)", text, parts, err)
	}
	return text
}

// walk goes by keyboard from the verdict on accountLake to each ticket, and back. Both forms of the page must allow it.
func (b browser) walk() {
	b.Helper()
	b.expectText("#summary", "Top cause: $.total", "for 30 clients", "Hidden: 60 differences by rules")
	b.press("#summary .top a")
	b.copyTicket(".cause.open", "$.total", "curl", "darkfork parity 'my lake' --run w52 --cause ")
	b.press(".cause.open .actions [data-with]")
	b.expectText("#found", "^30 of 60$")
	b.press("#next")
	b.expectText("#range", "26 to 30 of 30")
	b.press("#rows [data-client=c02]")
	b.expectText("#rows .panel", "102.5\t10200.5", "$.trace excused: rule 1")
	b.copyTicket("#rows", "c02", "10200.5", "curl", "--client c02")
	b.press("#rows .actions a")
	b.expectText("#viewer .pv-bodies", "10200.5", plantedTag)
	b.copyTicket("#viewer", "/accounts/2", "--pair pair-of-02")

	b.do(chromedp.Reload())
	b.expectText("#viewer .pv-bodies", "10200.5")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.waitUntil(`!viewer.open && !location.hash.includes('pair=')`)
	b.expectText("#rows .panel", "10200.5")
	b.expectText("#range", "26 to 30 of 30")
	b.eval(`history.back()`)
	b.expectText("#viewer .pv-bodies", "10200.5")
	b.eval(`history.go(-3)`)
	b.waitUntil(`!viewer.open && !document.querySelector('#rows .panel') && range.textContent === '1 to 25 of 30'`)
	b.eval(`history.forward()`)
	b.expectText("#range", "26 to 30 of 30")

	b.press("#with")
	b.click("[data-sort=client]")
	b.click("[data-sort=client]")
	b.search("c4")
	b.waitUntil(`found.textContent !== '60'`)
	b.do(chromedp.Reload())
	b.expectText("[aria-sort=descending]", "Client")
	b.waitUntil(`search.value === 'c4' && document.querySelector('[data-client]')?.textContent === 'c49'`)
	b.click("[data-client=c49]")
	b.expectText("#rows .panel", "$.trace excused: rule 1")
	b.expectTrue(`!document.body.innerText.includes('No compared pair differs')`)
	b.eval(`history.go(-2)`) // one step for the client, and one for the whole search
	b.waitUntil(`search.value === '' && found.textContent === '60'`)

	b.search("pair-of-03")
	b.expectText("#matches p", "pair-of-03", "c03")
	b.expectText("#found", "^1 of 60$")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.expectText("#viewer .pv-bodies", "10300.5")
	b.press("#viewer .bar a")
	b.expectText("#rows .panel", "10300.5")
	b.expectTrue(`!document.querySelector('img')`)
}

func TestTheFileLeadsFromVerdictToTicket(t *testing.T) {
	b := newBrowser(t)
	b.open(accountResult(t, accountOptions))
	b.walk()

	b.eval(`location.hash = 'client=c58&sort=constructor&page=-1&pair=nowhere'`)
	b.expectText("#viewer", "does not hold the pair", "--run w52 --pair 'nowhere'")
	b.press("#viewer .close")
	b.expectText(".client", "c58") // though it is on another page
	b.expectText(".opener:focus", "c58")
	b.copyTicket("#rows", "# Client `c58`: pass", "--client 'c58' --format markdown")
	b.press(".cause .opener")
	b.expectText(".cause.open .panel", "Copy ticket")
	b.expectText("#rows .panel", "--client 'c58'")

	b.search("pair-of-59") // which passes, so the file does not name it
	b.press("#matches a")
	b.expectText("#viewer", "--pair 'pair-of-59'")
}

func TestThePageOfOneSubjectCopiesItsMarkdown(t *testing.T) {
	b := newBrowser(t)
	cause := accountResult(t, accountOptions).Causes[0].ID
	for _, subject := range []parity.Query{{Client: "c07"}, {Cause: cause}, {Pair: "pair-of-07"}} {
		o := accountOptions
		o.Client, o.Cause, o.Pair = subject.Client, subject.Cause, subject.Pair
		r := accountResult(t, o)
		b.open(r)
		b.expectText(".pair .pv-bodies", "00.5", plantedTag)
		if got, want := b.copyTicket("#summary"), render(t, "markdown", r); got != want {
			t.Errorf("%+v: copied\n%s\nwant\n%s", subject, got, want)
		}
	}
}

func TestTheCausesAreOnTheFirstScreen(t *testing.T) {
	r := richResult()
	r.Trend[2], r.Trend[5].Anomaly = r.Trend[5], false
	r.Trend[2].Run, r.Trend[2].NewCauses = "2026-W49", slices.Repeat(r.Trend[2].NewCauses, 10)
	r.Warnings = slices.Repeat(r.Warnings, 20)
	b := newBrowser(t)
	b.open(r)
	b.expectText("#trend", "Anomaly in 2026-W49")
	for _, screen := range [][2]int64{{1366, 768}, {1280, 720}} {
		b.do(chromedp.EmulateViewport(screen[0], screen[1]))
		b.expectTrue(`[...document.querySelectorAll('.cause')].every(cause => cause.getBoundingClientRect().bottom < innerHeight)`)
	}
}

func TestAPhoneShowsTheColumnsThatMatter(t *testing.T) {
	b := newBrowser(t)
	b.do(chromedp.EmulateViewport(375, 667))
	for _, r := range []*parity.Result{richResult(), accountResult(t, accountOptions)} {
		b.open(r)
		b.click(".cause .opener")
		b.click(".client .opener")
		b.expectText("#causes table", "Clients", "Pass rate after", "GET /")
		b.expectText(".client", "fail", "$.")
		b.expectText("#rows .panel", "Copy ticket")
		b.expectTrue(`[document.documentElement, ...document.querySelectorAll('.scroll')].every(e => e.scrollWidth <= e.clientWidth)`)
	}
	b.click("#rows .actions a")
	b.expectText("#viewer .pv-bodies", "00.5")
	b.expectTrue(`[viewer, ...viewer.children].every(e => e.scrollWidth <= e.clientWidth && e.clientWidth <= 375)`)
}
