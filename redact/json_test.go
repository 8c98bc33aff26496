package redact_test

import (
	"strings"
	"testing"

	"github.com/darkfork/darkfork/redact"
)

func TestJSONFields(t *testing.T) {
	checkBodies(t, allReadable, "", "",
		change{`{"FIRST_NAME":"a","last-name":"b","dateofbirth":"c","taxId":"d"}`, `{"FIRST_NAME":"‹name›","last-name":"‹name›","dateofbirth":"‹birth›","taxId":"‹id›"}`},
		change{`{"phone":2025550143,"ssn":null,"email":false,"zip":""}`, `{"phone":"‹phone›","ssn":null,"email":false,"zip":""}`},
		change{`{"email":"a","email":"b","\u0065mail":"c"}`, `{"email":"‹email›","email":"‹email›","\u0065mail":"‹email›"}`},
		change{`{"address":{"lines":["a"],"geo":{"lat":59.3},"type":"home","fee":{"amount":5,"currency":"SEK"}}}`,
			`{"address":{"lines":["‹address›"],"geo":{"lat":"‹address›"},"type":"home","fee":{"amount":5,"currency":"SEK"}}}`},
		change{`{"dob":{"day":1,"year":1974}}`, `{"dob":{"day":"‹birth›","year":"‹birth›"}}`},
		change{`{"card":{"number":"x1","name":"b","brand":"visa"},"account":{"no":7,"value":12345678,"id":"acct_1"}}`,
			`{"card":{"number":"‹card›","name":"‹name›","brand":"visa"},"account":{"no":"‹account›","value":12345678,"id":"acct_1"}}`},
		change{`[{"account":"12-345678"},{"account":12345678},{"account":"acct_1"},{"account":2500}]`,
			`[{"account":"‹account›"},{"account":"‹account›"},{"account":"acct_1"},{"account":2500}]`},
		change{`{"token":"t","token_type":"Bearer","max_tokens":90,"authorization":{"merchant":"m"}}`,
			`{"token":"‹secret›","token_type":"Bearer","max_tokens":90,"authorization":{"merchant":"m"}}`},
		change{`[{"value":"x","name":"ssn"},{"type":"size","value":"y"}]`, `[{"value":"‹ssn›","name":"ssn"},{"type":"size","value":"y"}]`},
		change{`{"token":123456,"input_tokens":150000,"acct":"A-1234567","line1":"x","line":"y"}`,
			`{"token":"‹secret›","input_tokens":150000,"acct":"‹account›","line1":"‹address›","line":"y"}`},
		change{`{"key":"AIzaSyD4x9Qm27LpW0cE","code":"E42"}`, `{"key":"‹secret›","code":"E42"}`},
	)
}

func TestSecretFields(t *testing.T) {
	checkBodies(t, allReadable, "", "",
		change{`{"token":{"a":"b","n":12,"type":"bearer"}}`, `{"token":{"a":"‹secret›","n":"‹secret›","type":"bearer"}}`},
		change{`{"tokens":{"access":"a","refresh":"b","input":90}}`, `{"tokens":{"access":"‹secret›","refresh":"‹secret›","input":90}}`},
		change{`{"code":"SplxlOBeZQQYbYSWxSbIA","vendorKey":"x9Qm27LpW0cEaaaa"}`, `{"code":"‹secret›","vendorKey":"‹secret›"}`},
		change{in: `{"code":"invalidRequestParameter","key":"CARD_WAS_DECLINED","idempotencyKey":"x9Qm27LpW0cEaaaa"}`},
	)
}

func TestLabelAndValuePairs(t *testing.T) {
	checkBodies(t, allReadable, "", "",
		change{`[{"fieldName":"ssn","fieldValue":"a"},{"id":"dob","val":"b"},{"type":"PASSPORT","number":"c"}]`,
			`[{"fieldName":"ssn","fieldValue":"‹ssn›"},{"id":"dob","val":"‹birth›"},{"type":"PASSPORT","number":"‹id›"}]`},
		change{`[{"type":"mobile","value":"5550143"},{"key":"name","value":"Mara Lindqvist"}]`, `[{"type":"mobile","value":"‹phone›"},{"key":"name","value":"‹name›"}]`},
		// The second object is like a leg that lost the label. Its value must get the same token.
		change{`[{"key":"acct_no","value":12345678},{"value":12345678}]`, `[{"key":"acct_no","value":"‹account›"},{"value":"‹account›"}]`},
		change{`[{"key":"pin","value":"100"},{"value":100}]`, `[{"key":"pin","value":"‹secret›"},{"value":100}]`},
		change{in: `[{"key":"phone","value":400},{"key":"sessions","value":12345678},{"type":"card","value":"1500000.00"}]`},
	)
}

func TestNamesOfPeopleAndThings(t *testing.T) {
	checkBodies(t, allReadable, "", "",
		change{`{"patients":[{"name":"x_1"}]}`, `{"patients":[{"name":"‹name›"}]}`},
		change{`{"name":"x_1","price":1,"email":null}`, `{"name":"‹name›","price":1,"email":null}`},
		change{`{"name":"Mara Lindqvist"}`, `{"name":"‹name›"}`},
		change{`{"name":{"first":"a","family":"b"}}`, `{"name":{"first":"‹name›","family":"‹name›"}}`},
		change{`{"first":"Mara","last":"/page/9"}`, `{"first":"‹name›","last":"/page/9"}`},
		change{`{"error":"no row: name=Mara Lindqvist, id=3"}`, `{"error":"no row: name=‹name›, id=3"}`},
		change{`{"owner":"Mara Lindqvist","author":"u_17"}`, `{"owner":"‹name›","author":"u_17"}`},
		change{in: `{"product":{"name":"Blue Kettle"},"fund_name":"Global Growth","fileName":"Notes"}`},
		change{`{"cardholder":"MARA","owner":"ole olsen","holder":{"first":"kari"},"shipping":"Express"}`,
			`{"cardholder":"‹name›","owner":"‹name›","holder":{"first":"‹name›"},"shipping":"Express"}`},
		change{`{"data":{"attributes":{"name":"Mara Lindqvist"}}}`, `{"data":{"attributes":{"name":"‹name›"}}}`},
		change{`{"application":{"name":"Mara Lindqvist","dob":null}}`, `{"application":{"name":"‹name›","dob":null}}`},
		change{in: `{"attributes":[{"name":"Colour","value":"red"}]}`},
		change{in: `{"product":{"name":{"en":"Blue Kettle"}}}`},
		change{in: `[{"name":"Blue Kettle","sku":"k1"},{"name":"report.pdf"},{"name":"Total Bond Index Fund"}]`},
	)
}

func TestOrdinaryValuesStayReadable(t *testing.T) {
	checkBodies(t, allReadable, "42", "",
		change{in: `{"amount":4111111111111112,"id":4111111111111112,"at":1766656800005,"n":1.50e+2,"users":42}`},
		change{in: `{"address_count":2,"total_emails":3,"email_status":"sent","address_id":"a1","phone_bill":30,"capacity":9}`},
		change{in: `{"orderId":"123456789015","price":"4111111111111111.50","version":"10.2.0.1","asOf":"2026-12-24T21:00:00+01:00"}`},
		change{in: `{"status":42,"version":42,"year":42,"type":"42"}`},
		change{in: `{"address":{"updatedAt":"2026-12-24T21:00:00Z"},"password_expiry":"2027-01-01","phone_bill":"30.50"}`},
		change{`{"name":"USD Savings","currency":"USD","type":"Savings"}`, `{"name":"‹name›","currency":"USD","type":"Savings"}`},
		change{in: `{"query":"query Q($pin: String!) { login(pin: $pin) { id } }"}`},
		change{in: `{"a":"caf\u00e9 \/ \"x\"","b":[[],{}],"a":-0.0}`},
	)
}

func TestJSONKeys(t *testing.T) {
	checkBodies(t, allReadable, "c-17", "",
		change{`{"mara@example.com":1,"c-17":2,"ssn 078-05-1120":null}`, `{"‹email›":1,"‹client›":2,"ssn ‹ssn›":null}`},
		change{`{"phones":{"2025550143":true},"accounts":{"12345678":{"total":1}}}`, `{"phones":{"‹phone›":true},"accounts":{"‹account›":{"total":1}}}`},
		change{`{"fullName":"Mara Cash","by":{"Mara Cash":1,"cash":2}}`, `{"fullName":"‹name›","by":{"‹name›":1,"cash":2}}`},
	)
}

func TestKnownValuesAreReplacedElsewhere(t *testing.T) {
	checkBodies(t, allReadable, "", "",
		change{`{"a":"Dear MARA, of Maracaibo: Lindqvist_2026.pdf","fullName":"Mara Lindqvist"}`, `{"a":"Dear ‹name›, of Maracaibo: ‹name›_2026.pdf","fullName":"‹name›"}`},
		change{`{"fullName":"Åsa Li","a":"ÅSA and Li, <li>"}`, `{"fullName":"‹name›","a":"‹name› and ‹name›, <li>"}`},
		change{`{"fullName":"山田太郎","a":"山田太郎様へ"}`, `{"fullName":"‹name›","a":"‹name›様へ"}`},
		change{`{"street":"12 Quay Street","a":"at 12 Quay, in 12 days"}`, `{"street":"‹address›","a":"at ‹address›, in 12 days"}`},
		change{`{"taxId":55512,"a":"for 55512, not 55512.50","fee":"55512"}`, `{"taxId":"‹id›","a":"for ‹id›, not 55512.50","fee":"55512"}`},
		change{`{"address":{"sharing":"off"},"amount_off":1,"mode":"off"}`, `{"address":{"sharing":"‹address›"},"amount_off":1,"mode":"off"}`},
		change{`{"firstName":"Ron","currency":"RON"}`, `{"firstName":"‹name›","currency":"RON"}`},
	)
}

func TestClientIDs(t *testing.T) {
	checkBodies(t, allReadable, "42", "",
		change{`{"clientId":42,"ids":[4.2e1,7],"customer":42,"shares":42,"ref":"42","quantity":"42"}`,
			`{"clientId":"‹client›","ids":["‹client›",7],"customer":"‹client›","shares":42,"ref":"‹client›","quantity":"42"}`},
		change{`["for 42: 42.5, 1.42, 10:42, 142, a42"]`, `["for ‹client›: 42.5, 1.42, 10:42, 142, a42"]`},
		change{`42`, `"‹client›"`},
	)
	checkBodies(t, allReadable, "a", "",
		change{`["a","a class drifts","client a","/clients/a/x"]`, `["‹client›","a class drifts","client ‹client›","/clients/‹client›/x"]`})
	checkBodies(t, allReadable, "1", "", change{in: `["1.5","2026-1-1","page 1 of 3"]`})
	checkBodies(t, allReadable, "20417735", "",
		change{`["user20417735x","120417735","0.20417735"]`, `["user‹client›x","120417735","0.20417735"]`})
	checkBodies(t, allReadable, "acme/42", "", change{`["see /c/acme/42/x"]`, `["see /c/‹client›/x"]`})
	checkBodies(t, allReadable, "m@example.com", "", change{`{"email":"m@example.com"}`, `{"email":"‹client›"}`})
}

func TestDocumentsInsideStrings(t *testing.T) {
	checkBodies(t, allReadable, "", "",
		change{`{"a":"{\"surname\": \"Lindqvist\", \"n\": 1}","b":"Hi Lindqvist"}`, `{"a":"{\"surname\": \"‹name›\", \"n\": 1}","b":"Hi ‹name›"}`},
		change{`["bad row {\"pin\":1234} at 3"]`, `["bad row {\"pin\":\"‹secret›\"} at 3"]`},
		change{`["see https://example.com/a?to=m%40example.com&q=%7B%22dob%22:1%7D now"]`, `["see https://example.com/a?to=‹email›&q=%7B%22dob%22:%22‹birth›%22%7D now"]`},
		change{`["<p><city>Ume&#229;</city></p>"]`, `["<p><city>‹address›</city></p>"]`},
		change{`{"query":"{ find(lastName: \"Lindqvist\", first: 3) { id } }"}`, `{"query":"{ find(lastName: \"‹name›\", first: 3) { id } }"}`},
		change{`["a=b=c=d=e=f=g=h=i"]`, `["a=b%3Dc%253Dd%25253De%2525253Df%252525253D‹opaque›"]`},
	)
}

func TestForms(t *testing.T) {
	r := newRedactor(t, allReadable)
	deep := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for _, c := range []struct {
		why, contentType, in string
		form                 redact.Form
		want                 string
	}{
		{"nothing", "application/json", "", redact.Empty, ""},
		{"JSON under any type", "image/png", `{"a":1}`, redact.JSON, `{"a":1}`},
		{"one line", "", "\ufeff{\r\n \"a b\": [1.0, \"x y\"]\n}\n", redact.JSON, `{"a b":[1.0,"x y"]}`},
		{"a declared charset", "application/json; charset=ISO-8859-1", "[\"caf\xe9\"]", redact.JSON, `["café"]`},
		{"UTF-16 by its mark", "", "\xff\xfe[\x001\x00]\x00", redact.JSON, `[1]`},
		{"half a surrogate pair", "", `["\ud800"]`, redact.JSON, `["‹opaque›"]`},
		{"a bare card number", "text/plain", "4111111111111111", redact.JSON, `"‹card›"`},
		{"as deep as allowed", "", deep(1000), redact.JSON, deep(1000)},
		{"too deep", "", deep(1001), redact.Digest, ""},
		{"cut in a string", "", `{"city":"Umeå","note":"to mara@exa`, redact.Text, `{"city":"‹address›","note":"‹opaque›`},
		{"cut in an escape", "", `[{"a":"\u00`, redact.Text, `[{"a":"‹opaque›`},
		{"cut in a number", "", `{"a":1,"ssn":78051.`, redact.Text, `{"a":1,"ssn":‹opaque›`},
		{"JSON lines", "application/x-ndjson", "{\"city\":\"a\"}\n{\"city\":\"b\"}\n", redact.Text, "{\"city\":\"‹address›\"}\n{\"city\":\"‹address›\"}\n"},
		{"broken JSON", "application/json", `{"a":NaN,"address":{"x":"12 Quay"}}`, redact.Digest, ""},
		{"a log line", "text/plain", `[INFO] {id} ok`, redact.Text, `[INFO] {id} ok`},
		{"no charset", "text/plain", "caf\xe9", redact.Digest, ""},
		{"not the declared charset", "text/plain; charset=shift_jis", "\x81", redact.Digest, ""},
		{"control bytes", "", "\x0a\x04Mara", redact.Digest, ""},
		{"a type that is not text", "application/pdf", "%PDF-1.4 (Mara)", redact.Digest, ""},
	} {
		m := redactBody(r, "", c.contentType, c.in)
		if m.Form != c.form || c.form != redact.Digest && maskTokens(string(m.Body)) != c.want || c.form == redact.Digest && len(m.Body) != 32 {
			t.Errorf("%s: form %d, %.80q", c.why, m.Form, m.Body)
		}
	}
	x := redact.Exchange{Messages: []redact.Message{{Body: []byte(`{"a":1}`), Opaque: true}}}
	r.Redact(&x)
	if x.Messages[0].Form != redact.Digest {
		t.Errorf("an opaque body became %s", x.Messages[0].Body)
	}
}
