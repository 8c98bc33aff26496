package shape

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/seeded"
)

// check verifies that Find returns exactly the span between « and » in marked.
func check(t interface{ Errorf(string, ...any) }, want kind.Kind, marked string) {
	before, rest, _ := strings.Cut(marked, "«")
	value, after, _ := strings.Cut(rest, "»")
	found := Find(nil, []byte(before+value+after), Context{})
	if want == kind.None && len(found) == 0 {
		return
	}
	if len(found) != 1 || found[0] != (kind.Span{Start: len(before), End: len(before + value), Kind: want}) {
		t.Errorf("%q: found %v, want %v", marked, found, want)
	}
}

func TestShapes(t *testing.T) {
	for want, texts := range map[kind.Kind][]string{
		kind.Email: {
			"to «m.o'neil+x@mail.example.co.uk».", "'«åsa@bücher.example»'", "mailto:«m@example.com»?a", "x=«m%40example.com»",
		},
		kind.Card: {
			"«4111111111111111»", "«4111 1111 1111 1111» 12/28", "no. 7 «4111-1111-1111-1111».", "«3782 822463 10005»",
			"1,«4111111111111111»,2", "«060400000000»", "«180000000000002»", "ref-«4111111111111111»", "card«4111111111111111»", "card #«100000000008»",
			"«4111\u00a01111\u00a01111\u00a01111»", "«122000000000003»", "#«060400000000»",
			"«4111.1111.1111.1111».", "«4111\u20071111\u20071111\u20071111» 12/28", "«4111 1111\u30001111\u200b1111»", "«3782·822463·10005»",
		},
		kind.IBAN: {
			"«GB82WEST12345698765432»,", "iban «gb82 west 1234 5698 7654 32» is mine", "«NO9386011117947»", "«DE89 3704 0044 0532 0130 00»",
			"«GB82.WEST.1234.5698.7654.32».", "«DE89\u00a03704\u00a00044\u202f0532\u20090130\u200700»\u00a0ok",
			"«GB82WEST12345698765432»\u00a073", // the checksum also holds with the 73
		},
		kind.SSN: {"«078-05-1120».", "«078 05 1120»", "SSN: «078051120»", "SSN«078-05-1120»", "my social security number is «078051120»"},
		kind.IP: {
			"«192.0.2.7».", "«192.0.2.7»:8080", "«192.0.2.0»/24", "[«2001:db8::1»]:443", "ip:«fe80::1»%eth0", "«::1»",
			"«::ffff:192.0.2.7»", "at «2001:db8:0:1:2:3:4:5»: refused", "«2001:db8::»/32",
		},
		kind.Secret: {
			"«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln-_x».", "«eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0»", "sent BEARER «mF_9.B5f-4.1JqM», twice",
		},
		kind.Phone: {
			"«+1 202-555-0143»", "«+442079460958»", "«+41 (0)44 668 18 00»,", "«(+46) 8 123 456 78»", "«+1.2025550143»",
			"«(202)555-0143x12»", "«202.555.0143 ext. 7»", "«001-202-555-0143»", "Suite 12 «202-555-0143» 24 hours",
			"«(03) 5550 1234»", "«020 7946 0958»", "«01.99.00.12.34»", "«030/23125000»", "tel «06-1/555 0143»", "«0044 20 7946 0958»",
			"«91-234-56-78»", "«612 345 678»", "«612 34 567»", "call me on «5550143»?", "Tel:\n«55 501234»",
			"«555 0143» (mobile)", "«2025550143»-Fax", "no messages to «5550 1234» please", "my number is «55501234»",
			"send the code to «020 7946 0958»", "use «07700900123» today", "«033203 55 01 23»", "Oslo 01234\n«55 501234»\n",
		},
		kind.None: {
			"@handle a@b name@1.2", "4111111111111112", "4111111111111111.50", "0.4111111111111111", "1766656800005",
			"20261225100001", "ORD-123456789015", "550e8400-e29b-41d4-a716-411111111117", "a4111111111111111",
			"GB83WEST12345698765432", "US0378331005", "1-078-05-1120", "078051120", "256.1.1.1", "1.2.36.146.595", "v1.2.3.4",
			"10:30:45", "a::b", "00:1a:2b:3c:4d:5e", "bearer certificates.", `Bearer realm="api"`, "eyJ.x", "call on 2026-12-25 10:30",
			"01.02.2026 10", "2026-12-24T21:00:00+01:00", "+1234567.89", "1 234 567", "123 456 789,50", "call for $1234567",
			"call about order 55501234", "ORD-202-555-0143", "2026-001-0042", "1234-5678-9013", "10 20 30 40", "2025550143",
			"02151-1234", "07576 1812 Quay Street", "the office is at 3747 3911 Quay Street", "licence number is 5550123",
			"(2019) 123-1456", "12/25/26 1030", "the office is at 12 Quay Street, 1234-567",
			"4.111.111.111.111.111", "41111111.11111111", "GB82.WEST1.2345.6987.65432", "4111\u20071111\u20071111\u20071112",
			"born 07 11 1991", "our office: 5599 9280 Ъчка", "0770090012", "10 200\n1000 2000\n",
		},
	} {
		for _, text := range texts {
			check(t, want, text)
		}
	}
}

func TestEveryValueOfAKindIsFound(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		frame := rapid.SampledFrom([]string{"«%s»", "It is «%s».", "a\n«%s», b", "(«%s»)?"}).Draw(t, "frame")
		digits := func(pattern string) string { return rapid.StringMatching(pattern).Draw(t, "digits") }

		card := digits(`(0604|2[1-7]\d\d|[3-6]\d{3})\d{7,14}`)
		sum := 0
		for i := range card {
			doubled := int(card[len(card)-1-i]-'0') * (2 - i%2)
			sum += doubled/10 + doubled%10
		}
		check(t, kind.Card, fmt.Sprintf(frame, fmt.Sprint(card, (10-sum%10)%10)))

		account, remainder := digits(`\d{14,20}`), 0
		for _, digit := range account + "232100" { // NL00
			remainder = (remainder*10 + int(digit-'0')) % 97
		}
		check(t, kind.IBAN, fmt.Sprintf(frame, fmt.Sprintf("nL%02d%s", 98-remainder, account)))

		check(t, kind.SSN, fmt.Sprintf(frame, digits(`\d{3}-\d\d-\d{4}`)))

		address := rapid.SliceOfN(rapid.Byte(), 16, 16).Draw(t, "address")
		address[0] |= 0x20
		check(t, kind.IP, fmt.Sprintf(frame, netip.AddrFrom16([16]byte(address))))
		check(t, kind.IP, fmt.Sprintf(frame, netip.AddrFrom4([4]byte(address[4:]))))
	})
}
