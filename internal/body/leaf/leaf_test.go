package leaf

import (
	"strings"
	"testing"
)

// nameAt returns the Name at a path such as a.b.*, where * is an array's element.
func nameAt(path string) Name {
	var name Name
	for key := range strings.SplitSeq(path, ".") {
		if key == "*" {
			name = name.Element()
		} else {
			name = name.Member(ParseKey(key))
		}
	}
	return name
}

// Each case is a path, = and a value. A value in quotes is a JSON string, one in <> is untyped, and
// any other is a JSON number.
func TestOf(t *testing.T) {
	for want, cases := range map[Class][]string{
		Literal: {`x=""`, `x=<true>`, `x="—"`, `x=<}>`, `address=""`},
		Personal: {
			`zip=12`, `address.floor=3`, `home.latitude=51.5`, `geo.*=0.5`, `position.*=51.5013`, `geometry.x=23.727512`, `lat_deg=37.98`, `password="true"`,
			`x=4012888888881881`, `amount=4012888888881881`, `x=4.012888888881881e15`,
		},
		ID: {
			`accountId=7`, `user=7`, `sku=1.5`, `port=80`, `flags=3`, `year=1961`, `members.*=101`, `code="250.01"`, `status=123456`,
			`x=20260131`, `x=20260131.0`, `lastLogin=1798500000.25`, `x=1798500000`, `date=1798502400`, `amount_id=5`, `code=404`, `Vendor No=200`, `Vendor Type=200`, `iso4217_code=978`, `PER_NO=80200112349876`,
		},
		Whole: {`x=1000`, `x=<77120455>`, `x=80200112349876.0`, `x=8.0200112349876e13`, `num_compte=77120455`, `fieldValue=77120455`, `balance.konto=77120455`, `index=101000`, `x=612345678.0`},
		Quantity: {
			`x=1.5`, `x=1e400`, `x=29110.0`, `x=250000000.00`, `positions.*.nav=12.34567`, `balance_minor=120000`, `x=-999`, `x=<12>`, `x="100.00"`, `amount="1500"`, `amount_cents=12345678901`, `assets=2000000000.00`,
			`balance=20260131`, `amount.value=1500`, `prices.AAPL=12844`, `balance.current.sek=15000`, `amount.monetary.value=15000`, `x=20250115.00`,
			`position.price=101.30000000000001`, `Accrued Amount=4000`, `[text:0123456789abcdef]=4000`, `totals.2026-12-25=15000`, `marketValue=60000`, `amount_refunded=15000`, `total_users=15000`, `members=101`,
			`address.fee=5`, `shipping=4.99`, `response_time=0.25`, `per_page=50`, `position=12.5`, `subtotal_excluding_tax=15000`,
		},
		Instant: {
			`x="2026-12-24T21:00:07Z"`, `x="2026-12-24 21:00:00+01"`, `x=<2026-12-24T00:00:00.001>`, `x="Fri, 25 Dec 2026 10:00:00 GMT"`,
			`x="1961-04-17T10:03:00Z"`, `created_at=1766656800`, `asOf=1766656800005`,
		},
		Descriptor: {
			`status="requires_payment_method"`, `currency="USD"`, `symbol="BRK.B"`, `version="1.10"`, `version="10.2.0.1"`, `page=42`, `page_number=2`,
			`address.type="home"`, `error.code=-32602`, `errors.*.extensions.code="UNAUTHENTICATED"`, `currencyCode="SEK"`, `faultcode=<s:Client.NotFound>`,
			`Fault.Code.Subcode.Value=<m:BadArguments>`, `__typename="OrderLineItem"`, `type="2fa"`, `symbol="EUR/USD"`, `next_page=2`, `TxSts=<RJCT>`, `type=<ns2:CashAccountType>`, `Sts.Cd=<BOOK>`,
		},
		Other: {
			`x="Ida"`, `x="100"`, `x=<007>`, `x=<12e3>`, `x="80200112349876"`, `x="1961-04-17"`, `x="1961-04-17T00:00:00Z"`, `x="1961-04-16T23:00:00Z"`,
			`x="2026-12-24T21:00:07 by Ida"`, `status="Ida Quill"`, `type="Åsa"`, `type="a123456"`, `page="https://ida.example"`,
			`payment_method="pm_1NxKabcDefGhijklMnopqrst"`, `code="ABCDEF"`, `errors.*.value="Ida"`, `error.value="Ida"`, `errors.*="Ida"`, `amount="Ida"`,
			`sort.*="quill"`, `home_page="ida-quill.com"`, `s3_object="kyc/ida"`, `page="profile/ida.quill"`,
		},
	} {
		for _, c := range cases {
			path, text, _ := strings.Cut(c, "=")
			syntax := Number
			switch text[0] {
			case '"':
				syntax, text = String, text[1:len(text)-1]
			case '<':
				syntax, text = Untyped, text[1:len(text)-1]
			}
			if got := Of(nameAt(path), []byte(text), syntax); got != want {
				t.Errorf("%s has class %d, want %d", c, got, want)
			}
		}
	}
}

func TestStyles(t *testing.T) {
	for want, keys := range map[Style]string{
		Known:       `total|accountId|Content-Type|Unit Price|Total ($)|@odata.nextLink|user[address][city]|line1|CUSTOMER_ACCOUNT_1`,
		Unknown:     `prenom|prénom|AAPL|sha256|7|x-foo`,
		Capitalized: `Dunmore|CedricDunmore|DUNMORE`,
		Data: `Cedric Dunmore|Bill Page|Jean-Pierre|eleni.papadakis|Åsa|Иван|山田太郎|محمد|m@example.com|482113|2026-12-25|cus_9s6XKzkNRiz8i3|9fceb02|xKqZpLm|Ida_Quill.pdf|` +
			`[word:0123456789abcdef]|` + strings.Repeat("a", MaxKeyLen+1),
	} {
		for key := range strings.SplitSeq(keys, "|") {
			if got := ParseKey(key).Style; got != want {
				t.Errorf("%s has style %d, want %d", key, got, want)
			}
		}
	}
}

func FuzzOf(f *testing.F) {
	for _, seed := range []string{"-1.5e3", "2026-12-24T21:00:07+01:00", "Fri, 25 Dec 2026 10:00:00 GMT", "1766656800", "v1.2.3"} {
		f.Add(seed, uint16(0))
	}
	f.Fuzz(func(t *testing.T, text string, name uint16) {
		ParseKey(text)
		IsPlainWord(text)
		for _, syntax := range []Syntax{String, Untyped} {
			if Of(Name(name), []byte(text), syntax).IsReadable() && strings.ContainsAny(text, "éЖ山") {
				t.Errorf("%q is readable", text)
			}
		}
	})
}
