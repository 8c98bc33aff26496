package translate

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/darkfork/darkfork/capture"
)

// random returns a value that looks made up, and is the same for the same name.
func random(name string) string { return name + "9f8e7d6c5b4a3f2e1d0c" }

// spelled gives each P1, T1 and the like in the exchanges a random value.
func spelled(cases map[string][]exchange) map[string][]exchange {
	r := strings.NewReplacer("P1", random("p1"), "P2", random("p2"), "P3", random("p3"), "T1", random("t1"), "T2", random("t2"))
	for _, exchanges := range cases {
		for i := range exchanges {
			e := &exchanges[i]
			for _, text := range []*string{&e.request, &e.prod, &e.test, &e.sent, &e.stored} {
				*text = r.Replace(*text)
			}
		}
	}
	return cases
}

var logIn = exchange{request: "POST /login", prod: "200 | Set-Cookie: sid=P1; HttpOnly", test: "200 | Set-Cookie: sid=T1; HttpOnly"}

func TestSessionsAreFollowed(t *testing.T) {
	playEach(t, nil, spelled(map[string][]exchange{
		"a cookie among others": {logIn, {request: `GET /a | Cookie: a="b c"; sid=P1;z=é`, sent: `GET /a | Cookie: a="b c"; sid=T1;z=é`}},
		"production alone renews it": {
			logIn, {request: "GET /a | Cookie: sid=P1", sent: "GET /a | Cookie: sid=T1", prod: "200 | Set-Cookie: sid=P2"},
			{request: "GET /a | Cookie: sid=P2", sent: "GET /a | Cookie: sid=T1"},
		},
		"production renews it while the test leg fails": {
			logIn, {request: "GET /a | Cookie: sid=P1", sent: "GET /a | Cookie: sid=T1", prod: "200 | Set-Cookie: sid=P2", test: "timeout"},
			{request: "GET /a | Cookie: sid=P2", sent: "GET /a | Cookie: sid=T1"},
		},
		"what is no token stays a difference": {{request: "POST /token", prod: `200 | {"access_token":"P1"}`, test: `200 | {"access_token":"[object Promise]"}`}},
		"so does one token for two clients": {
			{client: "a", request: "POST /token", prod: `200 | {"access_token":"P1"}`, test: `200 | {"access_token":"T1"}`, stored: asProd},
			{client: "a", request: "POST /token", prod: `200 | {"access_token":"P2"}`, test: `200 | {"access_token":"T1"}`, stored: asProd},
			{client: "b", request: "POST /token", prod: `200 | {"access_token":"P3"}`, test: `200 | {"access_token":"T1"}`, stored: `200 | {"access_token":"P2"}`},
		},
		"an ETag beside a 304": {
			{request: `GET /a | If-None-Match: "P1"`, prod: `304 | Etag: "P1"`, test: `200 | Etag: "T1"`},
			{request: `PUT /a | If-Match: "P1"`, sent: `PUT /a | If-Match: "T1"`},
		},
		"a 304 is a difference only if the body has changed": {
			{request: "GET /a", prod: `200 | Etag: "P1" | [1]`, test: `200 | Etag: "T1" | [1]`},
			{request: `GET /a | If-None-Match: "P1"`, sent: `GET /a | If-None-Match: "T1"`, prod: `200 | Etag: "P2" | [1]`, test: "304", stored: "not_modified"},
			{request: `GET /a | If-None-Match: "P1"`, sent: `GET /a | If-None-Match: "T1"`, prod: `200 | Etag: "P2" | [2]`, test: "304"},
		},
		"the test path alone renews it": {
			logIn, {request: "GET /a | Cookie: sid=P1", sent: "GET /a | Cookie: sid=T1", test: "200 | Set-Cookie: sid=T2"},
			{request: "GET /a | Cookie: sid=P1", sent: "GET /a | Cookie: sid=T2"},
		},
		"the test path has another name for it": {
			{request: "POST /login", prod: "200 | Set-Cookie: lang=en | Set-Cookie: JSESSIONID=P1", test: "200 | Set-Cookie: lang=en | Set-Cookie: connect.sid=T1"},
			{request: "GET /a | Cookie: JSESSIONID=P1", sent: "GET /a | Cookie: JSESSIONID=P1; connect.sid=T1", test: "200 | Set-Cookie: connect.sid=; Max-Age=0"},
			{request: "GET /a | Cookie: JSESSIONID=P1"},
		},
		"but not with a cookie that everybody has": {
			{request: "GET /", prod: "200 | Set-Cookie: lang=en", test: "200 | Set-Cookie: lang=en | Set-Cookie: sid=T1"},
			{request: "GET / | Cookie: lang=en"},
		},
		"one ETag for two things": {
			{request: "GET /carts/1", prod: `200 | Etag: "P1"`, test: `200 | Etag: "v1"`}, {request: "GET /carts/2", prod: `200 | Etag: "P1"`, test: `200 | Etag: "v2"`},
			{request: `PUT /carts/1 | If-Match: "P1"`, sent: `PUT /carts/1 | If-Match: "v1"`},
		},
		"a short one": {
			{request: "POST /login", prod: "200 | Set-Cookie: s=1", test: "200 | Set-Cookie: s=2"},
			{request: "GET /a/1 | Cookie: s=1; t=1", sent: "GET /a/1 | Cookie: s=2; t=1"},
		},
		"a cookie that a script repeats": {
			{request: "GET /", prod: "200 | Set-Cookie: XSRF-TOKEN=P1%3D | <p>P1=</p>", test: "200 | Set-Cookie: XSRF-TOKEN=T1%3D | <p>T1=</p>", stored: asProd},
			{request: "POST /a | Cookie: XSRF-TOKEN=P1%3D | X-Xsrf-Token: P1=", sent: "POST /a | Cookie: XSRF-TOKEN=T1%3D | X-Xsrf-Token: T1="},
		},
		"a cookie does not excuse the wrong user": {{
			request: "POST /login", prod: `200 | Set-Cookie: user=ida1985@example.org | {"as":"ida1985@example.org"}`, test: `200 | Set-Cookie: user=bo1990@example.org | {"as":"bo1990@example.org"}`,
		}},
		"tokens": {
			{request: "POST /token", prod: `200 | {"access_token":"P1.a.b","refreshToken":"P2"}`, test: `200 | {"access_token":"T1.c.d","refreshToken":"T2"}`, stored: asProd},
			{request: "GET /a | Authorization: Bearer P1.a.b", sent: "GET /a | Authorization: Bearer T1.c.d"},
			{request: "POST /token | grant_type=refresh_token&refresh_token=P2", sent: "POST /token | grant_type=refresh_token&refresh_token=T2"},
		},
		"a short token, from a read": {
			{request: "GET /key", prod: `200 | {"access_token":"a"}`, test: `200 | {"access_token":"b"}`, stored: asProd},
			{request: "GET /a | Authorization: Bearer a", sent: "GET /a | Authorization: Bearer b"},
		},
		"stored tokens in a list are data": {{request: "GET /tokens", prod: `200 | [{"access_token":"P1"}]`, test: `200 | [{"access_token":"T1"}]`}},
		"anti-forgery fields": {
			{
				request: "GET /form", stored: asProd,
				prod: `200 | <meta name="csrf-token" content="P2"><form><input value="P1/+==" name="authenticity_token"></form>`,
				test: `200 | <meta name="csrf-token" content="T2"><form><input value="T1/+==" name="authenticity_token"></form>`,
			},
			{request: "POST /form | X-Csrf-Token: P2 | authenticity_token=P1%2F%2B%3D%3D", sent: "POST /form | X-Csrf-Token: T2 | authenticity_token=T1%2F%2B%3D%3D"},
		},
		"other hidden fields are not": {{request: "GET /form", prod: `200 | <input name="token_owner" value="P1">`, test: `200 | <input name="token_owner" value="T1">`}},
		"an ETag": {
			{request: "GET /a", prod: `200 | Etag: "P1" | {"etag":"P1"}`, test: `200 | Etag: W/"T1" | {"etag":"T1"}`, stored: asProd},
			{request: `PUT /b | If-Match: "x", "P1"`, sent: `PUT /b | If-Match: "x", W/"T1"`},
		},
		"a short ETag holds for its path": {
			{request: "GET /a", prod: `200 | Etag: "1"`, test: `200 | Etag: "2"`},
			{request: `PUT /a | If-Match: "1"`, sent: `PUT /a | If-Match: "2"`},
			{request: `PUT /b | If-Match: "1"`},
		},
	}))
}

func TestASessionThatTheTestPathNeverHadProvesNothing(t *testing.T) {
	const unknown = string(capture.UnknownSession)
	old := "GET /a | Cookie: sessionid=P3"
	playEach(t, nil, spelled(map[string][]exchange{
		"a 401":                {{request: old, test: "401", stored: unknown}},
		"a redirect to log in": {{request: old, test: "302 | Location: /login?next=/a", stored: unknown}},
		"a bearer token":       {{request: "GET /a | Authorization: Bearer P3", test: "401", stored: unknown}},
		"in GraphQL":           {{request: "GET /graphql | Authorization: Bearer P3", test: `200 | {"errors":[{"extensions":{"code":"UNAUTHENTICATED"}}]}`, stored: unknown}},
		"a page for visitors, after another session was refused": {{request: old, test: "401", stored: unknown}, {request: "GET / | Cookie: sessionid=P2", prod: "200 | <p>Hello Bo", test: "200 | <p>Log in", stored: unknown}},
		"a token in the query":           {{request: "GET /a?access_token=P3", test: "401", stored: unknown}},
		"an empty cart, after a refusal": {{request: old, test: "401", stored: unknown}, {request: "GET /cart | Cookie: sessionid=P3", prod: "200 | [1]", test: "200 | []", stored: unknown}},
		"and the form by which it logs in again is followed": {
			{request: old, prod: `200 | <input name="_csrf" value="P2">`, test: `200 | Set-Cookie: sessionid=T1 | <input name="_csrf" value="T2">`, stored: unknown},
			{request: "POST /login | Cookie: sessionid=P3 | _csrf=P2", sent: "POST /login | Cookie: sessionid=T1 | _csrf=T2"},
		},
		"a refresh token":          {{request: "POST /token | refresh_token=P3", test: "400", stored: unknown}},
		"an ETag from before":      {{request: `PUT /a | If-Match: "P3"`, test: "412", stored: unknown}},
		"a login that was shed":    {logIn, {request: "POST /login | Cookie: sid=P1", sent: "POST /login | Cookie: sid=T1", prod: "200 | Set-Cookie: sid=P2", test: "shed"}, {request: "GET /a | Cookie: sid=P2", sent: "GET /a | Cookie: sid=T1", test: "401", stored: unknown}},
		"a form from before":       {{request: "POST /a | csrfmiddlewaretoken=P3", test: "403", stored: unknown}},
		"a logout":                 {{request: "POST /logout | Cookie: sid=P3", prod: "200 | Set-Cookie: sid=; Max-Age=0", test: "401", stored: unknown}},
		"a login that was dropped": {{request: "POST /login", prod: logIn.prod, test: "unreachable"}, {request: "GET /a | Cookie: sid=P1", test: "401", stored: unknown}},
		"a page for visitors, until the next login": {
			{request: old, prod: "200 | <p>Hello Ida", test: "200 | Set-Cookie: sessionid=T1 | <p>Log in", stored: unknown},
			{request: old, sent: "GET /a | Cookie: sessionid=T1", prod: "200 | <p>Hello Ida", test: "200 | <p>Log in", stored: unknown},
			{request: "POST /login | Cookie: sessionid=P3", sent: "POST /login | Cookie: sessionid=T1", prod: "200 | Set-Cookie: sessionid=P2", test: "200 | Set-Cookie: sessionid=T2"},
			{request: "GET /a | Cookie: sessionid=P2", sent: "GET /a | Cookie: sessionid=T2", test: "401"},
		},
		"a cookie that is renewed with each answer": {
			{request: old, prod: "200 | Set-Cookie: sessionid=P2", test: "200 | Set-Cookie: sessionid=T2"},
			{request: "GET /b | Cookie: sessionid=P2", sent: "GET /b | Cookie: sessionid=T2", test: "401", stored: unknown},
		},

		"but one that both accept is compared":                      {{request: old, prod: `200 | {"a":1}`, test: `200 | {"a":2}`}, {request: old, test: "500"}},
		"and a redirect elsewhere":                                  {{request: old, test: "302 | Location: /authors"}},
		"and a refusal of what was served before":                   {{request: old}, {request: old, test: "401"}, {request: "GET /b | Cookie: sessionid=P2", test: "200 | [1]"}, {request: "GET /private | Cookie: sessionid=P3", test: "401", stored: unknown}},
		"and so is a known one":                                     {logIn, {request: "GET /a | Cookie: _ga=GA1.P3; sid=P1", sent: "GET /a | Cookie: _ga=GA1.P3; sid=T1", test: "401"}},
		"and one that both paths minted alike":                      {{request: "POST /token", prod: `200 | {"access_token":"P1"}`, test: `200 | {"access_token":"P1"}`}, {request: "GET /a | Authorization: Bearer P1", test: "401"}},
		"and a logout of what was served, whatever analytics sends": {{request: old + "; _ga=P1"}, {request: old + "; _ga=P2", test: "200 | Set-Cookie: sessionid=; Max-Age=0"}},
		"and other routes after a 403":                              {{request: old}, {request: "GET /b | Cookie: sessionid=P3", test: "403", stored: unknown}, {request: "GET /c | Cookie: sessionid=P3", test: "200 | [1]"}},
		"and an ETag that both gave":                                {{request: "GET /a", prod: `200 | Etag: "P1"`, test: `200 | Etag: "P1"`}, {request: `PUT /a | If-Match: "P1"`, test: "412"}},
		"and a request with none":                                   {{request: "GET /a | Cookie: theme=dark; _ga=GA1.P3", test: "401"}},
		"and a password or a key":                                   {{request: "GET /a | Authorization: Basic P3 | X-Api-Key: P3", test: "401"}},
		"and a 500 that ends the session":                           {{request: old, test: "500 | Set-Cookie: sessionid=; Max-Age=0"}},
		"and a login through the fork, whatever else is sent":       {logIn, {request: "GET /a | X-Session-Id: tab-1 | Cookie: ai_session=P3; sid=P1", sent: "GET /a | X-Session-Id: tab-1 | Cookie: ai_session=P3; sid=T1", test: "401"}},
		"and an anti-forgery token that was accepted":               {{request: "POST /a | Cookie: a=b | X-Csrf-Token: P3"}, {request: "POST /b | Cookie: a=b | X-Csrf-Token: P3", test: "422"}},
		"and a session that the test path renews as it does its own": {
			{request: old, test: "200 | Set-Cookie: sessionid=T1", stored: unknown},
			{request: old, sent: "GET /a | Cookie: sessionid=T1", test: "200 | Set-Cookie: sessionid=T2"},
		},
		"and a token that lacks a permission": {{request: "GET /orders/1 | Authorization: Bearer P3"}, {request: "GET /orders/2 | Authorization: Bearer P3", test: "403"}},
	}))
}

func TestWithOnlyReadsASharedSessionStaysProductions(t *testing.T) {
	visit := exchange{request: "GET /", prod: logIn.prod, test: logIn.test, readsOnly: true}
	own := exchange{request: "GET /cart | Cookie: sid=P1", sent: "GET /cart | Cookie: sid=T1", readsOnly: true}
	shared := exchange{request: own.request, readsOnly: true}
	accepted := exchange{request: "GET /a | Cookie: sid=P3", readsOnly: true}
	rejected := exchange{request: "GET /b | Cookie: sid=P2", test: "401", stored: "unknown_session", readsOnly: true}
	refused := own
	refused.test, refused.stored = "401", "unknown_session"
	playEach(t, nil, spelled(map[string][]exchange{
		"the test path has accepted one of production's": {visit, own, accepted, shared},
		"it has also refused one":                        {visit, accepted, rejected, own},
		"the client has logged in elsewhere":             {visit, refused, {request: own.request, readsOnly: true, stored: "unknown_session"}},
	}))
}

func TestALoginThatIsNotForkedEndsAnAnonymousSession(t *testing.T) {
	for first, sent := range map[string]string{"GET /": "P1", "POST /login": "T1"} {
		synctest.Test(t, func(t *testing.T) {
			translator := newTranslator()
			all := spelled(map[string][]exchange{"": {{request: first, prod: logIn.prod, test: logIn.test}, {request: "GET /a | Cookie: sid=P1", sent: "GET /a | Cookie: sid=" + sent}}})[""]
			play(t, translator, all[0])
			_, h, _ := parseMessage(all[1].request)
			translator.WriteNotForked(capture.Request{Method: "POST", URL: "/login", Header: h}, "")
			synctest.Wait()
			play(t, translator, all[1])
		})
	}
}
