package translate

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/body"
)

// maxCookies bounds the cookies that are read of one message, and those that one stands for.
const maxCookies = 180

// A cookie is a name and a value as they were written. net/http would drop one with a quote or a
// byte outside ASCII, which browsers send back.
type cookie struct{ name, value string }

func (c cookie) String() string { return c.name + "=" + c.value }

// plain returns the value as a script or a form would repeat it.
func (c cookie) plain() string { return unescape(strings.Trim(c.value, `"`), body.PathPart) }

type cookies []cookie

func parseCookies(lines ...string) (all cookies) {
	for _, line := range lines {
		for text := range strings.SplitSeq(line, ";") {
			if name, value, ok := strings.Cut(text, "="); ok && len(all) < maxCookies {
				all = append(all, cookie{strings.TrimSpace(name), strings.TrimSpace(value)})
			}
		}
	}
	return all
}

func (all cookies) String() string {
	texts := make([]string, len(all))
	for i, c := range all {
		texts[i] = c.String()
	}
	return strings.Join(texts, "; ")
}

func (all cookies) get(name string) (value string, found bool) {
	if i := slices.IndexFunc(all, func(c cookie) bool { return c.name == name }); i >= 0 {
		return all[i].value, true
	}
	return "", false
}

func (all cookies) has(name string) bool {
	_, found := all.get(name)
	return found
}

// with returns all as a browser would have it after c was set. An empty value deletes the cookie.
func (all cookies) with(c cookie) cookies {
	all = slices.DeleteFunc(slices.Clone(all), func(other cookie) bool { return other.name == c.name })
	if c.value == "" || len(all) == maxCookies {
		return all
	}
	return append(all, c)
}

// setCookies returns the last that an answer says of each cookie. One that it deletes has no value.
func setCookies(lines []string) (all cookies) {
	for _, line := range lines {
		first, attributes, _ := strings.Cut(line, ";")
		for _, c := range parseCookies(first) {
			parsed, _ := http.ParseSetCookie("name=value;" + attributes) // the name and the value are valid
			if c.value == `""` || parsed.MaxAge < 0 || parsed.MaxAge == 0 && !parsed.Expires.IsZero() && parsed.Expires.Before(time.Now()) {
				c.value = ""
			}
			if all = all.with(cookie{name: c.name}); len(all) < maxCookies {
				all = append(all, c)
			}
		}
	}
	return all
}
