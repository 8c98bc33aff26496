//go:build browser

package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/darkfork/darkfork/internal/strictyaml"
	"github.com/darkfork/darkfork/parity"
)

func (b browser) tryRule(yaml string) {
	b.Helper()
	b.eval(`document.querySelector('.try textarea').select()`)
	b.do(chromedp.SendKeys(chromedp.CSS(".try textarea"), yaml))
	b.expectTrue(`!document.querySelector('.try .outcome').textContent`)
	b.press(".try-form > .actions button")
}

// expectCopied copies the trial's YAML, and checks what parity says with it in a config.
func (b browser) expectCopied(t *testing.T, want string) {
	t.Helper()
	b.press(".try .outcome .primary")
	b.expectText(".try .outcome .actions", "Copied")
	var config struct {
		Parity parity.Options `yaml:"parity"`
	}
	if err := strictyaml.Decode("the clipboard", []byte(b.paste()), &config); err != nil {
		t.Fatal(err)
	}
	config.Parity.Rules = append(config.Parity.Rules, accountOptions.Rules...)
	r := accountResult(t, config.Parity)
	if got := fmt.Sprint(r.Verdict, " ", r.Clients.Pass); got != want {
		t.Errorf("with %+v, got %s, want %s", config.Parity.Rules, got, want)
	}
}

func TestARuleIsTriedOnACauseAndCopied(t *testing.T) {
	s := serve(t, accountLake()) // first, so that it outlasts the page
	b := newBrowser(t)
	b.visit(s, "")
	b.click("#summary .top a")
	b.press(".try summary")
	b.waitUntil(`document.querySelector('.try textarea').value.includes('accept: ')`)

	b.tryRule("{path: $.total, " + strings.ReplaceAll(plantedTag, ": ", "") + ": 1}")
	b.expectText(".try .refusal", "line 1")
	b.expectTrue(`!document.querySelector('.try .refusal *')`)

	// The totals of c00 to c04 are off by up to 10,296, and c05's by 10,395.
	b.tryRule("{path: $.total, tolerance: 10300}")
	b.expectText(".try .rates", "50%", "30 of 60", "58.33%", "35 of 60")
	b.expectText(".try .turned.pass", "5 clients would pass", "c00", "c04")
	b.expectCopied(t, "fail 35")

	b.tryRule("{path: $.note, equal: 'false'}")
	b.expectText(".try .turned.fail", "30 clients would fail")
	b.press(".try .turned button")
	b.expectTrue(`document.querySelectorAll('.try .turned a').length === 30 && document.activeElement.matches('.turned a')`)
	b.click(".try .turned a")
	b.waitUntil(`document.querySelector('#rows .opener[aria-expanded=true]')?.textContent === document.querySelector('.try .turned a').textContent`)

	b.do(chromedp.Focus(chromedp.CSS(".try select")), chromedp.KeyEvent(kb.ArrowDown), chromedp.KeyEvent(kb.ArrowUp))
	b.waitUntil(`/accept: .*until: /.test(document.querySelector('.try textarea').value)`)
	b.press(".try-form > .actions button")
	b.expectText(".try .rates", "100%", "60 of 60")
	b.expectCopied(t, "pass 60")
	b.expectText("#summary", "50% of clients pass")
}
