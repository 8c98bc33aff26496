package redact_test

import (
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/header"
	"github.com/darkfork/darkfork/redact"
)

func FuzzComparedHeaders(f *testing.F) {
	for _, line := range []string{
		`<a?b=c>; rel="next last"; title*=UTF-8''a%20b, <`, `attachment; filename="a\"`, `Basic realm="a, b", , =x, Hawk`,
		`a=b; Domain= .; Path=; Secure=; Expires=x`, "\xff=\xff; \xff, <\xff>; rel=\xff",
	} {
		f.Add(line)
	}
	redactor, err := redact.New(redact.Options{Key: []byte("0123456789abcdef")})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, line string) {
		sent := http.Header{}
		for _, name := range []string{"Link", "Location", "Content-Disposition", "Www-Authenticate", "Set-Cookie", "Cache-Control", "Content-Type"} {
			sent.Set(name, line)
		}
		x := redact.Exchange{Template: "/a/{b}", Messages: []redact.Message{{URL: "/a/c"}, {Header: sent}}}
		redactor.Redact(&x)
		for name, lines := range x.Messages[1].Header {
			if !utf8.ValidString(lines[0]) {
				t.Errorf("%s is stored as %q", name, lines[0])
			}
			header.Read(strings.ToLower(name), append(lines, line), &header.Context{Created: true})
			header.ReadCookies(append(lines, line), &header.Context{})
		}
	})
}

func TestACookieThatIsJoinedToAnAttributeIsHidden(t *testing.T) {
	redactor, err := redact.New(redact.Options{Key: []byte("0123456789abcdef")})
	if err != nil {
		t.Fatal(err)
	}
	for _, attribute := range []string{"SameSite=Lax", "Max-Age=60", "Expires=Fri, 25 Dec 2026 10:00:00 GMT", "Priority=High", "Path=/", "Domain=a.test", "Secure"} {
		x := redact.Exchange{Messages: []redact.Message{{Header: http.Header{"Set-Cookie": {"a=b; " + attribute + ", sid=opensesame", "a=b; " + attribute}}}}}
		redactor.Redact(&x)
		stored := x.Messages[0].Header["Set-Cookie"]
		if strings.Contains(stored[0], "sesame") || !strings.HasSuffix(stored[1], attribute) && !strings.HasPrefix(attribute, "Domain") {
			t.Errorf("%s: stored %q", attribute, stored)
		}
	}
}
