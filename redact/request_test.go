package redact_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/redact"
)

func checkURLs(t *testing.T, o redact.Options, client, template string, changes ...change) {
	t.Helper()
	r := newRedactor(t, o)
	for _, c := range changes {
		x := redact.Exchange{Client: client, Template: template, Messages: []redact.Message{{URL: c.in}}}
		r.Redact(&x)
		c.check(t, x.Messages[0].URL)
	}
}

// checkHeaders takes changes written as "Name: value".
func checkHeaders(t *testing.T, o redact.Options, client string, changes ...change) {
	t.Helper()
	r := newRedactor(t, o)
	for _, c := range changes {
		name, value, _ := strings.Cut(c.in, ": ")
		x := redact.Exchange{Client: client, Messages: []redact.Message{{Header: http.Header{name: {value}}}}}
		r.Redact(&x)
		c.check(t, name+": "+x.Messages[0].Header[name][0])
	}
}

func TestURLs(t *testing.T) {
	checkURLs(t, allReadable, "42", "",
		change{"/clients/42/orders/142?cid=%342&page=42&v=42.5", "/clients/‹client›/orders/142?cid=‹client›&page=42&v=42.5"},
		change{"/users/m%40example.com/a%2Fb/+12025550143", "/users/‹email›/a%2Fb/‹phone›"},
		change{"/ssn/078051120/accounts/12345678/orders/12345679", "/ssn/‹ssn›/accounts/‹account›/orders/12345679"},
		change{"/s?q=call+202-555-0143&first%5Fname=M&m@example.com&a=%zz;pin=1", "/s?q=call%20‹phone›&first%5Fname=‹name›&‹email›&a=%25zz%3Bpin%3D‹secret›"},
		change{"/cart;jsessionid=A1?next=%2Fa%3Fdob%3D1", "/cart;jsessionid=‹secret›?next=/a%3Fdob%3D‹birth›"},
		change{"/a\xff?b=%FF", "/‹opaque›?b=‹opaque›"},
		change{in: "/v2/password/reset//?a=&b&c=%7e|"},
		change{in: "*"},
	)
	checkURLs(t, allReadable, "v1", "/v1/{client}/{email}/{id}", change{"/v1/v1/x/y", "/v1/‹client›/‹email›/y"})
	checkURLs(t, allReadable, "", "/{client}/get?cid={client}&who={surname}&n={page}",
		change{"/a7/get?n=2&who=M&cid=b8&x=y", "/‹client›/get?n=2&who=‹name›&cid=‹client›&x=y"})
}

func TestKnownSecretsAreRedactedEverywhere(t *testing.T) {
	r := newRedactor(t, allReadable)
	for _, secret := range []string{"hunter2", "9f3+Ab/Qz==", "left right", "83751902"} {
		x := redact.Exchange{Secrets: []string{secret, "eu"}, Messages: []redact.Message{
			{URL: "/eu/" + url.PathEscape(secret) + "?x=" + url.QueryEscape(secret), Header: http.Header{"X-Desk": {"v1 " + secret}}},
			{Body: []byte(`{"note":"you sent ` + secret + `"}`)},
		}}
		r.Redact(&x)
		stored := x.Messages[0].URL + x.Messages[0].Header.Get("X-Desk") + string(x.Messages[1].Body)
		if strings.Count(stored, "[secret:") != 4 || !strings.HasPrefix(stored, "/eu/") {
			t.Errorf("%s: got %s", secret, stored)
		}
	}
}

func TestHeaders(t *testing.T) {
	checkHeaders(t, allReadable, "42",
		change{"Authorization: Basic bTpw", "Authorization: ‹secret›"},
		change{"proxy-authorization: x", "proxy-authorization: ‹secret›"},
		change{"X-Correlation-Id: m@example.com", "X-Correlation-Id: ‹email›"},
		change{"X-Api-Key: x", "X-Api-Key: ‹secret›"},
		change{"X-Acme-Key: x", "X-Acme-Key: ‹secret›"},
		change{"X-Csrftoken: x", "X-Csrftoken: ‹secret›"},
		change{"X-Darkfork-Token: x", "X-Darkfork-Token: ‹secret›"},
		change{"Cookie: a=1; uid=42; email=m; bare", "Cookie: a=‹secret›; uid=‹client›; email=‹email›; ‹secret›"},
		change{"Set-Cookie: s=x=; Path=/c/42; Max-Age=42; Secure", "Set-Cookie: s=‹secret›; Path=/c/‹client›; Max-Age=42; Secure"},
		change{"X-Forwarded-For: 192.0.2.7, ::1", "X-Forwarded-For: ‹ip›"},
		change{"Forwarded: for=_hidden", "Forwarded: ‹ip›"},
		change{"X-Real-Ip: 192.0.2.7", "X-Real-Ip: ‹ip›"},
		change{"X-Forwarded-User: mara", "X-Forwarded-User: ‹name›"},
		change{"Location: https://m:p@example.com/c/42?dob=1#id_token=x", "Location: https://‹secret›@example.com/c/‹client›?dob=‹birth›#id_token=‹secret›"},
		change{"Referer: c/42?to=m%40example.com", "Referer: c/‹client›?to=‹email›"},
		change{`Link: </c/42?page=2>; rel="next"`, `Link: </c/‹client›?page=2>; rel="next"`},
		change{"X-Client-Id: 42", "X-Client-Id: ‹client›"},
		change{"X-Request-Id: 42", "X-Request-Id: ‹client›"},
		change{"X-Note: caf\xe9", "X-Note: ‹opaque›"},
		change{"X-Darkfork-Leg: \xff", "X-Darkfork-Leg: ‹opaque›"},
		change{in: "Content-Length: 42"},
		change{in: "X-Ratelimit-Remaining: 42"},
		change{in: "Date: Fri, 25 Dec 2026 10:42:00 GMT"},
		change{in: "User-Agent: Mozilla/5.0 (X11) Chrome/120.0.0.0"},
		change{in: "Access-Control-Allow-Credentials: true"},
		change{in: "Traceparent: 00-4bf92f3577b34da6a3ce929d0e0e4736-4111111111111111-01"},
	)
}
