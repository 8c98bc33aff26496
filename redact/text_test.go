package redact_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/redact"
)

func TestPlainText(t *testing.T) {
	checkBodies(t, allReadable, "", "text/plain",
		change{"no user mara@example.com from 192.0.2.7:4431", "no user ‹email› from ‹ip›:4431"},
		change{"login first_name=Mara Ann password=hunter2 took=3ms", "login first_name=‹name› password=‹secret› took=3ms"},
		change{"SSN: 078 05 1120 is taken. Passport: X1234567.", "SSN: ‹ssn› is taken. Passport: ‹id›."},
		change{`sent {\"surname\":\"Lindqvist\",\"n\":1}`, `sent {\"surname\":\"‹name›\",\"n\":1}`},
		change{"got {'city': 'Umeå', 'n': 3}", "got {'city': '‹address›', 'n': 3}"},
		change{"Authorization: Basic bWFyYQ==\nAccept: */*", "Authorization: ‹secret›\nAccept: */*"},
		change{"event: x\ndata: {\"dob\":\"1974\"}\n\n", "event: x\ndata: {\"dob\":\"‹birth›\"}\n\n"},
		change{"<mara@example.com> wrote", "<‹email›> wrote"},
		change{"lastName: Lindqvist\nhome_address: 12 Quay Street\n", "lastName: ‹name›\nhome_address: ‹address›\n"},
		change{"Account number: 12-345 is shut; account=87654321, account=1234567.50", "Account number: ‹account› is shut; account=‹account›, account=1234567.50"},
		change{"sent BEARER abcdefghijklmnopqrstuvwxyz", "sent BEARER ‹secret›"},
		change{in: "Note: if a == b, the address: unknown"},
	)
	checkBodies(t, allReadable, "", "text/plain; charset=windows-1252", change{"Jos\xe9: jos\xe9@example.com", "José: ‹email›"})
}

func TestEncodedForms(t *testing.T) {
	checkBodies(t, allReadable, "", "application/x-www-form-urlencoded",
		change{"user%5Bname%5D=Mara+L&product[name]=Kettle&note=Hi+Mara%26co&n=1", "user%5Bname%5D=‹name›&product[name]=Kettle&note=Hi%20‹name›%26co&n=1"},
		change{"card[number]=1&address[0][x]=2&pin=a b\n", "card[number]=‹card›&address[0][x]=‹address›&pin=‹secret›"},
		change{`<a x="1"><city>Umeå</city></a>`, `<a x="1"><city>‹address›</city></a>`},
	)
}

func TestXML(t *testing.T) {
	checkBodies(t, allReadable, "c-17", "application/soap+xml",
		change{`<?xml version="1.0"?><s:Body xmlns:s="http://example.com/s"><m:Customer id="c-17" Name='Mara'> <m:SSN>1</m:SSN><Total>5</Total></m:Customer></s:Body>`,
			`<?xml version="1.0"?><s:Body xmlns:s="http://example.com/s"><m:Customer id="‹client›" Name='‹name›'> <m:SSN>‹ssn›</m:SSN><Total>5</Total></m:Customer></s:Body>`},
		change{`<address type="home" zip="1"><x>a</x><y/></address><z>b</z>`, `<address type="home" zip="‹address›"><x>‹address›</x><y/></address><z>b</z>`},
		change{`<title><city><![CDATA[a <b>]]></city>m&#64;example.com &amp; co</title><!-- m@example.com -->`,
			`<title><city><![CDATA[‹address›]]></city>‹email› &amp; co</title><!-- ‹email› -->`},
		change{`<Attribute Name="surname"><Text>L</Text></Attribute><e><key>dob</key><value>1</value></e>`,
			`<Attribute Name="surname"><Text>‹name›</Text></Attribute><e><key>dob</key><value>‹birth›</value></e>`},
		change{`<f name="name">Mara</f><f name="mobile">5550143</f><id type="ssn">1</id><n type="email"><day>2</day></n>`,
			`<f name="name">‹name›</f><f name="mobile">‹phone›</f><id type="ssn">‹ssn›</id><n type="email"><day>2</day></n>`},
		change{`<Dbtr><Nm>Mara</Nm><PstlAdr><Ctry>SE</Ctry></PstlAdr></Dbtr>`, `<Dbtr><Nm>‹name›</Nm><PstlAdr><Ctry>‹address›</Ctry></PstlAdr></Dbtr>`},
		change{`<a>{&quot;pin&quot;:&quot;1&quot;}</a><b city="Um`, `<a>{&#34;pin&#34;:&#34;‹secret›&#34;}</a>‹opaque›`},
		change{"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe5<city>\xe5</city></a>", "<?xml version='1.0' encoding='ISO-8859-1'?><a>å<city>‹address›</city></a>"},
	)
	if m := redactBody(newRedactor(t, redact.Options{}), "", "text/xml", strings.Repeat("<a>", 1001)); m.Form != redact.Digest {
		t.Errorf("XML nested too deep has form %d", m.Form)
	}
}

func TestHTML(t *testing.T) {
	checkBodies(t, allReadable, "", "text/html",
		change{`<p>Hi Mara<input value=Mara name=first_name><input name="q" value="x"><meta name="csrf-token" content="t">`,
			`<p>Hi ‹name›<input value=‹name› name=first_name><input name="q" value="x"><meta name="csrf-token" content="‹secret›">`},
		change{`<input name="csrfmiddlewaretoken" value="t">`, `<input name="csrfmiddlewaretoken" value="‹secret›">`},
		change{`<input name="account" value="12345678"><p class="card">2026</p>`, `<input name="account" value="‹account›"><p class="card">2026</p>`},
		change{`<td class="address">12 Quay<br><b>Umeå</b></td><td>5</td>`, `<td class="address">‹address›<br><b>‹address›</b></td><td>5</td>`},
		change{`<a href="/x?a=1&amp;dob=2">m&commat;example.com</a>`, `<a href="/x?a=1&amp;dob=‹birth›">‹email›</a>`},
		change{`<script>if (a<b) go({"city":"x"})</script>`, `<script>if (a<b) go({"city":"‹address›"})</script>`},
		change{`<table><tr><td class="city">Umeå<td>5</table>`, `<table><tr><td class="city">‹address›<td>5</table>`},
		change{`<p class="address">At<div>Rosewood</div></p><p><b class="city"><p>Umeå`, `<p class="address">‹address›<div>‹address›</div></p><p><b class="city"><p>‹address›`},
		change{`<param name="password">hunter2</param><city><![CDATA[Umeå]]></city>`, `<param name="password">‹secret›</param><city><![CDATA[‹address›]]></city>`},
		change{`<th class="last_name">Last name</th><td class="last_name">Class</td><input name="q">`, `<th class="last_name">‹name›</th><td class="last_name">‹name›</td><input name="q">`},
		change{"<meta charset=iso-8859-2><p>\xb3 \xb3@example.com", "<meta charset=iso-8859-2><p>ł ‹email›"},
	)
}

func TestAPagesLayoutDoesNotChangeAToken(t *testing.T) {
	r := newRedactor(t, redact.Options{})
	one := redactBody(r, "", "text/html", `<p class="full_name">Mara Lindqvist</p>`).Body
	other := redactBody(r, "", "text/html", "<p class=full_name>\n  Mara\n  Lindqvist\n</p>").Body
	if want := token.Find(one); want == nil || !bytes.Equal(token.Find(other), want) {
		t.Errorf("%s and %s", one, other)
	}
}

func TestTablesAreRedactedByColumn(t *testing.T) {
	checkBodies(t, redact.Options{Readable: []string{"$"}, Paths: []string{"$[*].memo", "$.ref"}}, "", "text/csv",
		change{"last_name,dob,total\r\nLindqvist,1974-07-13,12.50\r\n", "last_name,dob,total\r\n‹name›,‹birth›,12.50\r\n"},
		change{"city;note\n\"Umeå; \"\"N\"\"\";\"ask \"\"m@example.com\"\"\"", "city;note\n\"‹address›\";\"ask \"\"‹email›\"\"\""},
		change{"name,price\nKettle,5", ""},
		change{"memo,ref,n\na,b,c", "memo,ref,n\n‹custom›,‹custom›,c"},
		change{"m@example.com,1\nn@example.com,2", "‹email›,1\n‹email›,2"},
	)
	checkBodies(t, allReadable, "", "text/tab-separated-values", change{"n\tphone\n1\t5550143", "n\tphone\n1\t‹phone›"})
	if m := redactBody(newRedactor(t, redact.Options{}), "", "text/csv", "last_name\nLindqvist\n\"Tha"); m.Form != redact.Digest {
		t.Errorf("a table that is cut in a quote is stored as %s", m.Body)
	}
}

func TestJSONLines(t *testing.T) {
	checkBodies(t, redact.Options{Readable: []string{"$"}, Paths: []string{"$[1].memo", "$.ref"}}, "", "application/x-ndjson",
		change{"{\"pin\":1,\"memo\":\"a\",\"ref\":2}\r\n{\"memo\":\"a\"}\n", "{\"pin\":\"‹secret›\",\"memo\":\"a\",\"ref\":\"‹custom›\"}\r\n{\"memo\":\"‹custom›\"}\n"},
	)
}

func TestMultipart(t *testing.T) {
	body := func(boundary, file string) string {
		return strings.NewReplacer("\n", "\r\n", "BOUNDARY", boundary, "FILE", file).Replace(`--BOUNDARY
Content-Disposition: form-data; name="last_name"

Lindqvist
--BOUNDARY
Content-Disposition: form-data; name="meta"
Content-Type: application/json

{"dob":"x","n":1}
--BOUNDARY
Content-Disposition: form-data; name="scan"; filename="lindqvist.txt"

FILE
--BOUNDARY--
`)
	}
	want := strings.NewReplacer("Lindqvist", "‹name›", `"lindqvist.txt"`, "‹file›", `"x"`, `"‹birth›"`).Replace(body("part", "‹file›"))
	checkBodies(t, allReadable, "", "multipart/form-data; boundary=a", change{body("a", "one"), want})

	r := newRedactor(t, redact.Options{})
	stored := func(boundary, file string) []byte {
		return redactBody(r, "", "multipart/form-data; boundary="+boundary, body(boundary, file)).Body
	}
	if !bytes.Equal(stored("a", "one"), stored("b", "one")) || bytes.Equal(stored("a", "one"), stored("a", "two")) {
		t.Error("bodies must differ by their files, and not by their boundaries")
	}
	whole := body("a", "one")
	for cut := 1; cut < len(whole)-len("--\r\n"); cut++ {
		if m := redactBody(r, "", "multipart/form-data; boundary=a", whole[:cut]); bytes.Contains(m.Body, []byte("indq")) {
			t.Fatalf("cut at %d: %s", cut, m.Body)
		}
	}
}
