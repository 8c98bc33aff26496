package redact_test

import (
	"strings"
	"testing"

	"github.com/darkfork/darkfork/redact"
)

func TestOnlyWhatIsHarmlessStays(t *testing.T) {
	checkBodies(t, redact.Options{}, "", "",
		change{in: `{"total":412870.55,"amount_cents":12345678901,"fee":"3.50","n":7,"currency":"USD","status":"ACTIVE","asOf":"2026-12-24T21:00:07Z","ok":true,"x":null,"y":""}`},
		change{`{"prenom":"Ida","date_naissance":"1961-04-17","adresse":"14 rue du Port"}`, `{"prenom":"‹word›","date_naissance":"‹birth›","adresse":"‹text›"}`},
		change{`["1961-04-17","3f2504e0-4f89-11d3-9a0c-0305e82c3301","https://example.com/a?b","/a/b","0123",77120455]`, `["‹date›","‹uuid›","‹url›","‹url›","‹digits›","‹number›"]`},
		change{`["m@example.com","GB82WEST12345698765432","+44 20 7946 0958","192.0.2.7",4012888888881881]`, `["‹email›","‹iban›","‹phone›","‹ip›","‹card›"]`},
		change{`{"lat":51.5,"center":[51.501364,-0.14189]}`, `{"lat":"‹address›","center":["‹address›","‹address›"]}`},
		change{`{"lastName":"Quill","type":"Quill","x":"Quill"}`, `{"lastName":"‹name›","type":"‹name›","x":"‹name›"}`},
		change{`{"geburtsdatum":"2015-04-11T22:00:00.000Z"}`, `{"geburtsdatum":"‹birth›"}`},
		change{`{"name":"USD","currency":"USD"}`, `{"name":"‹name›","currency":"USD"}`},
		change{"Dear Ida,\n\n  12.50\n--\n", "‹text›\n\n  12.50\n--\n"},
	)
}

func TestKeysThatAreDataAreHidden(t *testing.T) {
	checkBodies(t, redact.Options{}, "", "",
		change{`{"Cedric Dunmore":1,"482113":2,"山田":3}`, `{"‹text›":1,"‹digits›":2,"‹word›":3}`},
		change{`{"owedBy":{"Dunmore":1,"USD":2},"users":{"eleni":1,"total":2}}`, `{"owedBy":{"‹word›":1,"USD":2},"users":{"‹word›":1,"total":2}}`},
		change{in: `{"Solde":1,"data":{"Solde":1},"rows":[{"Solde":1}],"Unit Price":2}`},
	)
	checkBodies(t, redact.Options{Fields: []string{"Prénom"}}, "", "", change{`{"Prénom":"Ida"}`, `{"Prénom":"‹custom›"}`})
	checkBodies(t, redact.Options{}, "", "application/x-www-form-urlencoded",
		change{"owedBy[Dunmore]=1&user[x]=2&Dorothea", "‹word›=1&user[x]=2&‹word›"})
}

func TestWhatASettingNamesIsNoData(t *testing.T) {
	o := redact.Options{Names: []string{"Nav", "top"}, Readable: []string{"$[*].Lot"}, Paths: []string{"$.a['@n']", "$.a.b['#text']"}}
	checkBodies(t, o, "", "text/csv", change{"Nav,Lot,Foo\nx,y,z", "Nav,Lot,‹word›\n‹word›,y,‹word›"})
	checkBodies(t, o, "", "text/xml", change{`<a n="1"><b>2</b></a>`, `<a n="‹custom›"><b>‹custom›</b></a>`})
	checkURLs(t, o, "", "", change{"/users/top/users/ida", "/users/top/users/‹word›"})
}

func TestEachFormatIsHiddenByDefault(t *testing.T) {
	checkBodies(t, redact.Options{}, "", "text/csv",
		change{"nom,Order Total,Solde Dû\nIda,15000,15000", "‹word›,Order Total,‹text›\n‹word›,15000,‹number›"},
		change{"iquill,JOHN,PARIS,open\nbo,BO,ROME,open", "‹word›,‹word›,‹word›,open\n‹word›,‹word›,‹word›,‹word›"},
		change{"nom,prenom\na,b", "nom,prenom\n‹word›,‹word›"},
		change{"thistlewood,Bo,12.50\nquill,Ida,3.50", "‹word›,‹word›,‹digits›\n‹word›,‹word›,3.50"},
	)
	checkBodies(t, redact.Options{}, "", "text/xml",
		change{`<?xml version="1.0"?><a xmlns="urn:a" b="Ida"><!-- Ida --><status>OPEN</status><amounts><long>15000</long></amounts></a>`,
			`<?xml version="1.0"?><a xmlns="urn:a" b="‹word›"><!-- ‹word› --><status>OPEN</status><amounts><long>15000</long></amounts></a>`},
		change{`<a><b>12<!-- Ida -->.50</b><c>771<![CDATA[204]]>55</c></a>`, `<a><b>12.50</b><c>‹number›</c></a>`},
	)
	checkBodies(t, redact.Options{}, "", "text/html",
		change{`<!doctype html><body class="page Dunmore"><h1 id=top>Ida</h1><td>12.50<td>44120987<input type=text name=q value=512 checked=checked>`,
			`<!doctype html><body class="page ‹word›"><h1 id=top>‹word›</h1><td>12.50<td>‹number›<input type=text name=q value=‹digits› checked=checked>`},
		change{`<p class="user-menu author-iquill" id="note-by-Quill">`, `<p class="user-menu ‹word›" id="‹word›">`},
		change{"<script>\n  go('Ida')\n}\n</script>", "<script>\n  ‹text›\n}\n</script>"},
	)
	body := "--a\r\nContent-Disposition: form-data; name=\"Ida Quill\"\r\nX-For: Ida\r\n\r\nIda\r\n--a--\r\n"
	checkBodies(t, redact.Options{}, "", "multipart/form-data; boundary=a",
		change{body, strings.NewReplacer("--a", "--part", "Ida Quill", "‹text›", "Ida", "‹word›").Replace(body)})
}

func TestATokenInATagLeavesTheXMLWellFormed(t *testing.T) {
	got := string(redactBody(newRedactor(t, redact.Options{}), "", "text/xml", `<a><lastName>Quill</lastName><x:Quill>1</x:Quill></a>`).Body)
	if strings.Count(got, "x:_name_") != 2 || strings.Contains(got, "Quill") {
		t.Error(got)
	}
}

func TestRequestsAreHiddenByDefault(t *testing.T) {
	checkURLs(t, redact.Options{}, "", "",
		change{"/users/eleni/statements/7?q=Ida+Quill&page=2&limit=50", "/users/‹word›/statements/‹digits›?q=‹text›&page=2&limit=50"},
		change{"/Users/Details/Dunmore/search/Dunmore/passport_ida.pdf/Ida-Quill-invoice", "/Users/Details/‹word›/search/‹word›/‹word›/‹word›"},
		change{in: "/fhir/Observation/orders/Cancel/Patient/$everything/account/ChangePassword/token/introspect/search/issues/reactions.add"},
		change{"/files/eleni.papadakis/a%20b/cart;sid=x", "/files/‹word›/‹text›/cart;‹text›"},
		change{in: "/api/Widgets/v2/users/me/line-items/export.csv"},
	)
	checkURLs(t, redact.Options{}, "", "/users/top/{id}/{currency}", change{"/users/top/7/EUR", "/users/top/‹digits›/EUR"})
	checkHeaders(t, redact.Options{}, "",
		change{"Psu-Id: PSU77120931", "Psu-Id: ‹word›"},
		change{"Referer: https://example.com/in/ida", "Referer: ‹url›"},
		change{"Location: https://ida.example/users/ida/orders?x=y", "Location: https://‹word›/users/‹word›/orders?x=‹word›"},
		change{`Content-Type: application/pdf; name="Ida.pdf"`, "Content-Type: application/pdf; name=‹file›"},
		change{"X-Request-Id: ida", "X-Request-Id: ‹word›"},
		change{"X-Amzn-Trace-Id: Root=1-67891233-abcdef01;For=ida", "X-Amzn-Trace-Id: ‹text›"},
		change{"Set-Cookie: sid=x; Path=/users/ida; Domain=ida.example; SameSite=Lax; Secure", "Set-Cookie: sid=‹secret›; Path=/users/‹word›; Domain=‹word›; SameSite=Lax; Secure"},
		change{in: "X-Amzn-Trace-Id: Root=1-67891233-abcdef01;Sampled=1"},
		change{in: "X-Request-Id: 3f2504e0-4f89-11d3-9a0c-0305e82c3301"},
		change{in: "Cache-Control: private, max-age=60"},
		change{in: "X-Total-Count: 15000"},
	)
}

func TestNoPayloadChangesAPathsWordsOrARoutesName(t *testing.T) {
	for _, o := range []redact.Options{{}, allReadable} {
		x := redact.Exchange{Name: "Page", Messages: []redact.Message{{URL: "/bill/dashboard"}, {Body: []byte(`{"fullName":"Bill Page","token":"dashboard"}`)}}}
		newRedactor(t, o).Redact(&x)
		change{in: "/bill/dashboard Page"}.check(t, x.Messages[0].URL+" "+x.Name)
	}
}

func TestReadable(t *testing.T) {
	o := redact.Options{Readable: []string{"Note", "$.product", "email"}}
	checkBodies(t, o, "", "",
		change{`{"note":"Rebalance; ask m@example.com","x":"y","email":"m"}`, `{"note":"Rebalance; ask ‹email›","x":"‹word›","email":"‹email›"}`},
		change{`{"product":{"path":"/password","value":"hunter2x"}}`, `{"product":{"path":"/password","value":"‹secret›"}}`},
		change{`{"product":{"sku":482113,"Blue Kettle":["a"],"phone":"1","n":4012888888881881}}`, `{"product":{"sku":482113,"Blue Kettle":["a"],"phone":"‹phone›","n":"‹card›"}}`},
	)
	checkBodies(t, o, "", "text/html", change{`<p class="big note">Hi<p>Hi`, `<p class="big note">Hi<p>‹word›`})
	checkURLs(t, o, "", "", change{"/?note=a&x=b", "/?note=a&x=‹word›"})
}

func TestKeysAndPasswordsAreFoundInReadableText(t *testing.T) {
	r := newRedactor(t, allReadable)
	for _, text := range []string{
		`-----BEGIN PRIVATE KEY-----\nMadeUp /MadeUp+MadeUp=\n-----END PRIVATE KEY-----`,
		`dial app:MadeUp/MadeUp@tcp(db:3306)/shop failed`,
		`postgres://app:MadeUp#MadeUp/MadeUp@db/shop`,
		`Server=db;Pwd={MadeUp;MadeUp};`,
		`%B4111111111111111^MadeUp/MadeUp^2512101000000?`,
	} {
		if got := string(redactBody(r, "", "", `["`+text+`"]`).Body); strings.Contains(got, "MadeUp") || strings.Contains(got, "4111111111") {
			t.Error(got)
		}
	}
}

// Otherwise SMITH would pass for Smith only because both are hidden.
func TestNormalizeLeavesWhatIsHiddenByDefault(t *testing.T) {
	r := newRedactor(t, redact.Options{Normalize: []string{"case"}})
	if a, b := redactBody(r, "", "", `["SMITH"]`).Body, redactBody(r, "", "", `["Smith"]`).Body; string(a) == string(b) {
		t.Errorf("both are %s", a)
	}
}
