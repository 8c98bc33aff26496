package shape

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/internal/body/kind"
)

var unmark = strings.NewReplacer("«", "", "»", "", "‹", "", "›", "")

// mark returns text with each secret between « and », and each other span between ‹ and ›.
func mark(text string, spans []kind.Span) string {
	slices.SortFunc(spans, func(a, b kind.Span) int { return cmp.Compare(b.Start, a.Start) })
	for _, span := range slices.Compact(spans) {
		left, right := "‹", "›"
		if span.Kind == kind.Secret {
			left, right = "«", "»"
		}
		text = text[:span.Start] + left + text[span.Start:span.End] + right + text[span.End:]
	}
	return text
}

const pemLine = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC/KcwggSjAgEAAoIBAQC7VJTU+9Us8cKj"

// blocks are the texts in which Find and FindBlocks find the same.
var blocks = []string{
	"key: «-----BEGIN PRIVATE KEY-----\n" + pemLine + "\n/abc==\n-----END PRIVATE KEY-----»\nok",
	`«-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----»\n«-----BEGIN X509 CRL----- abc -----END X509 CRL-----»`,
	"«---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\nComment: \"m\"\nabc\n---- END SSH2 ENCRYPTED PRIVATE KEY ----»",
	"«-----BEGIN EC PRIVATE KEY-----\r\n  " + pemLine + "\r\n  " + pemLine + "\r\n  /bc=» was cut off",
	"«-----BEGIN PRIVATE KEY----- " + pemLine + " MII»... (cut)",
	`'«-----BEGIN PRIVATE KEY-----\n` + pemLine + `\nMII»'`,
	"«-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: DES-EDE3-CBC,A1B2C3D4E5F6A7B8\n\n" + pemLine + "»",
	"«-----BEGIN PRIVATE KEY-----\n" + pemLine + "»\npin=x",
	"«-----BEGIN A-----\nabc»\n«-----BEGIN B-----\nabc\n-----END B-----»",
	"«-----BEGIN PRIVATE KEY-----MIIE»",
	"expected -----BEGIN CERTIFICATE-----.", "----- BEGINNING -----", "-----BEGIN here",

	"%B‹4111111111111111›^«DOE/JOHN^25121010000000000000»?;‹4111111111111111›=«25121010000000000000»?",
	"read %B‹3782 822463 10005›^«O'NEIL/MARA J.MS   ^2512101   00A»? twice", "%B‹4111********1111›^«DOE/JOHN^2512»?",
	"B‹4111111111111111›^«DOE/JOHN^2512101» ok", "%B‹4111111111111111›^«DOE/JO»", "‹4111111111111111›D«25121010000F»",
	"4111111111111112=2512101", "4111111111111111D2512ABC", "2^10",

	"postgres://«root:a/b»@db/shop", "jdbc:mysql://«root:a#b»@db", "redis://«:a?b»@db:6379/0", "amqp://«root:a@b/c:d»@[::a]/v",
	"postgres://«root:12/ab»@db:5432", "url=postgres://«root:a&b»@db/shop", "https://«m:a/b»@web/x@y", "smtp://«m@corp:a/b»@relay",
	"root:«a=/b:c@d,e»@tcp(db:3306)/shop", "dsn=root:«a+b»@unix(/tmp/s)/shop", `scott/"«a b»"@orcl`,
	"http://localhost:3000/@vite/client", "https://web/a:b@c", "oci://registry:5000/app@sha256:abc", "postgres://db:5432/shop?user=m@corp",

	"Driver={x};Pwd=«{a;b}}c}»;Uid=sa", `Server=db;Password="«a""b»";`, "Server=db;Password=«a,b&c»;Database=shop",
	"Password=«a,b»;Server=db", "host=db password=«a,b» dbname=shop", "jdbc:sqlserver://db:1433;user=m@corp;password=«a b»;encrypt=true",
	"AccountName=a;AccountKey=«/a+b==»;EndpointSuffix=x", "Endpoint=sb://bus/;SharedAccessKeyName=a;SharedAccessKey=«/a+b=» failed",
	// These are read whole as labelled values or as a form's fields.
	"Server=db;Password=ab;", "https://web/ Server=db;Password=a b", "Pwd={ab};", `password='a\' b' dbname=shop`, "db:6379,password=ab,ssl=true", "password=ab&remember",
	"https://web/?password=a%20b&x=y", "with password=ab, twice", `secret={"a":"b","c":"d"}`,

	"10:30@home", "at:10:30@home", "2026-12-24T10:30@home", "app:1.2@sha256:abc", "ghcr.io/a/app:1.2@sha256:1234", "npm:lodash@4.17.21",
	"actions/checkout@v4", "a/b@main", "a/b@0606b27f", "@scope/a@beta", "example.com/a/b@dev", "mailto:root@localhost", "a:b @c", "a:@b",
	"Server=tcp:db,1433;Uid=m@corp;", `{"a":"b:c","d":"e@f"}`, "<a:b>c@d</a:b>", "open:9-5@10:30",
}

func TestBlocks(t *testing.T) {
	for _, want := range blocks {
		text := unmark.Replace(want)
		if got := mark(text, FindBlocks(nil, []byte(text))); got != want {
			t.Errorf("FindBlocks: got %q, want %q", got, want)
		}
		if got := mark(text, Find(nil, []byte(text), Context{})); got != want {
			t.Errorf("Find: got %q, want %q", got, want)
		}
		if text != want && !strings.ContainsAny(text, TriggerBytes) && !HasTriggerWord([]byte(text)) {
			t.Errorf("%q would not be searched", text)
		}
	}
}

// FindBlocks must leave these alone: a label or a URL around them may make a longer token.
func TestLoginsThatSurviveSplitting(t *testing.T) {
	for _, want := range []string{
		"dial root:«hunter2»@tcp(db:3306)/shop failed", "root:«hunter2»@/shop", ":«hunter2»@unix(/tmp/s)/", "(root:«hunter2»@db)",
		"root:«a@b»@db", "root:«a,b»@db:5432", "m@corp:«hunter2»@tcp(db)/", "root:«1234»@‹192.0.2.7›", "a:b,root:«hunter2»@db",
		"scott/«tiger»@orcl", "sqlplus scott/«tiger»@//db:1521/orcl", "jdbc:oracle:thin:scott/«tiger»@(DESCRIPTION=x)",
		"postgres://«root:a%2Fb:c@d&e»@db/shop", "redis://«:hunter2»@db", "https://«m:hunter2»@web/users/m@corp/x",
		"root:‹hunter2@db.example.com›", "root:«hun!»‹ter2@db.example.com›", "by:‹m@example.com›,‹n@example.com›",
		"note:user=‹m@example.com›", "https://web:8080/users/‹m@example.com›", "by:Mara<‹m@example.com›>",
	} {
		text := unmark.Replace(want)
		if got := mark(text, Find(nil, []byte(text), Context{})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if found := FindBlocks(nil, []byte(text)); len(found) > 0 {
			t.Errorf("FindBlocks found %q", mark(text, found))
		}
	}
}

func FuzzFind(f *testing.F) {
	for _, marked := range blocks {
		f.Add([]byte(unmark.Replace(marked)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		done := 0
		for _, span := range FindBlocks(nil, text) {
			if span.Start < done || span.End <= span.Start || span.End > len(text) || span.Kind == kind.None {
				t.Fatalf("FindBlocks: %v after %d", span, done)
			}
			done = span.End
		}
		for _, span := range Find(nil, text, Context{}) {
			if span.Start < 0 || span.End <= span.Start || span.End > len(text) {
				t.Fatalf("Find: %v", span)
			}
		}
	})
}
