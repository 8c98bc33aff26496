//go:build browser

package report_test

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity/server"
)

// A served is a lake in a folder, with a server that follows it.
type served struct {
	testing.TB
	dir, address string
	stop         func()
}

func serve(t *testing.T, lines string) *served {
	s := &served{TB: t, dir: t.TempDir()}
	s.add(lines)
	l, err := lake.Open(s.dir)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(ctx, listener, l, server.Options{Parity: accountOptions, Logger: slog.New(slog.DiscardHandler)}); err != nil {
			t.Error(err)
		}
	})
	s.address, s.stop = "http://"+listener.Addr().String()+"/", func() { cancel(); serving.Wait() }
	t.Cleanup(s.stop)
	return s
}

func (s *served) add(lines string) {
	s.Helper()
	f, err := os.OpenFile(filepath.Join(s.dir, "pairs.ndjson"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		s.Fatal(err)
	}
	defer f.Close()
	if _, err := f.WriteString(lines); err != nil {
		s.Fatal(err)
	}
}

func (b browser) visit(s *served, rest string) {
	b.Helper()
	b.server.Store(&s.address)
	b.do(chromedp.Navigate(s.address + rest))
}

func TestTheLivePageLeadsFromVerdictToTicket(t *testing.T) {
	s := serve(t, accountLake())
	b := newBrowser(t)
	b.visit(s, "")
	b.expectText("#found", "^60$")
	b.eval(`delete Navigator.prototype.clipboard`) // as on plain http from another machine, until the walk reloads
	b.walk()
	b.expectTrue(`location.search === '?run=w52'`)

	b.search("pair-of-58") // which no file would hold
	b.press("#matches a")
	b.expectText("#viewer .pv-bodies", "158.5")
}

func TestTheLivePageKeepsTheReadersPlace(t *testing.T) {
	s := serve(t, accountLake())
	b := newBrowser(t)
	b.visit(s, "#client=c27&page=2")
	b.click("#summary .top a")
	b.click(".cause.open summary")
	b.waitUntil(`document.querySelector('.cause.open textarea').value`)
	b.eval(`window.editor = document.querySelector('.cause.open textarea')`)
	b.do(chromedp.SendKeys(chromedp.CSS(".cause.open textarea"), "typed"))
	b.eval(`window.place = editor.getBoundingClientRect().top`)

	// A larger cause comes before the open one, and its clients before the open client.
	var more strings.Builder
	for client := range 40 {
		line := strings.Replace(accountPair("more"+strings.Repeat("x", client), 100+client), `"client":"c`, `"client":"a`, 1)
		more.WriteString(strings.Replace(line, `"test":{"status":200`, `"test":{"status":500`, 1))
	}
	s.add(more.String() + accountPair("second", 27))
	b.expectText("#summary", "Top cause")
	b.waitUntil(`found.textContent === '100' && document.querySelector('#summary .top').innerText.includes('500')`)
	b.waitUntil(`document.querySelectorAll('#rows .pairs tbody tr').length === 2`)
	b.expectTrue(`document.activeElement === editor`)
	b.expectTrue(`editor.value.endsWith('typed')`)
	b.expectTrue(`Math.abs(editor.getBoundingClientRect().top - place) < 2`)

	b.eval(`editor.blur(); getSelection().selectAllChildren(document.querySelector('#summary dd'))`)
	s.add(accountPair("third", 77))
	b.waitUntil(`found.textContent === '101' && document.querySelector('#summary .pass dd').textContent === '31'`)
	b.expectTrue(`getSelection().toString() === '100'`)
	b.eval(`getSelection().removeAllRanges()`)
	b.waitUntil(`document.querySelector('#summary dd').textContent === '101'`)
}

func TestTheLivePageSaysWhatStateItIsIn(t *testing.T) {
	s := serve(t, "")
	b := newBrowser(t)
	b.visit(s, "")
	b.waitUntil(`document.querySelector('#waiting')?.innerText.includes('Waiting for the first pair')`)

	name := `<img src=evil>+& \u202e`
	replayed := strings.NewReplacer(`"w52"`, `"`+name+`"`, `"live"`, `"replay"`, "T10:", "T11:", `"c01"`, `"`+name+`"`).Replace(accountPair("replayed", 1))
	s.add(accountLake() + replayed)
	b.waitUntil(`document.querySelector('#found')?.textContent === '1' && !document.querySelector('#waiting')`)
	b.click(".client .opener")
	b.expectText("#rows .pairs", "/accounts/1")
	b.copyTicket("#rows", "10100.5")

	b.do(chromedp.Focus(chromedp.CSS("#run")), chromedp.KeyEvent("w"))
	b.waitUntil(`location.search === '?run=w52' && found.textContent === '60' && document.activeElement.id === 'run'`)
	b.eval(`history.back()`)
	b.expectText("#rows .pairs", "/accounts/1")
	b.expectTrue(`!document.querySelector('img')`)

	b.visit(s, "?run=w99")
	b.expectText("#waiting", "no verdict", "w52")
	b.visit(s, "?run=w52")
	b.expectText("#beat.pass", "live")
	b.expectText("#found", "^60$")

	b.requestsFail.Store(true)
	newer := filepath.Join(s.dir, "newer.ndjson")
	if err := os.WriteFile(newer, []byte(`{"v":2,"kind":"pair"}`+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	b.expectText("#trouble p", "The lake cannot be read", "newer.ndjson")
	if err := os.Remove(newer); err != nil {
		t.Fatal(err)
	}
	b.expectText("#beat.pass", "live")
	b.waitUntil(`!document.querySelector('#trouble p')`)

	s.stop()
	b.expectText("#beat.fail", "offline")
	b.expectText("#trouble p", "the server does not answer")
	b.expectText("#summary", "50% of clients pass")
}
