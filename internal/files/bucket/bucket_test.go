package bucket

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/darkfork/darkfork/internal/s3test"
)

const digits = "0123456789"

// start returns a bucket that holds digits at the key "k", and retries almost at once.
func start(t *testing.T) (*s3test.Server, *Bucket) {
	s3 := s3test.New(t, "b")
	s3.Put("s3://b/k", digits)
	return s3, open(t, "s3://b")
}

// withFakeClock is like start, for a test that waits for timeouts. It runs test under
// synctest, with in-memory connections.
func withFakeClock(t *testing.T, test func(t *testing.T, s3 *s3test.Server, b *Bucket)) {
	s3, b := start(t)
	synctest.Test(t, func(t *testing.T) {
		options := b.client.Options()
		options.HTTPClient = s3.PipeClient(t)
		b.connection = &connection{client: sdk.New(options), config: b.config}
		test(t, s3, b)
	})
}

func open(t *testing.T, location string) *Bucket {
	b, _, err := Open(t.Context(), location)
	if err != nil {
		t.Fatal(err)
	}
	b.retryDelay = time.Microsecond
	return b
}

func always(f s3test.Fault) func(s3test.Call) s3test.Fault {
	return func(s3test.Call) s3test.Fault { return f }
}

// inSequence applies these faults to the successive calls of each operation and key, and none
// after that.
func inSequence(faults ...s3test.Fault) func(s3test.Call) s3test.Fault {
	return func(c s3test.Call) s3test.Fault {
		if c.Nth > len(faults) {
			return nil
		}
		return faults[c.Nth-1]
	}
}

func get(t *testing.T, b *Bucket) (string, error) {
	r, err := b.Get(t.Context(), "k")
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(r)
	return string(data), err
}

func put(t *testing.T, b *Bucket, key, text string) error {
	return b.Put(t.Context(), key, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// callEach lists, reads and writes once, and returns the errors by verb.
func callEach(t *testing.T, b *Bucket) map[string]error {
	_, listed := b.List(t.Context(), Query{Prefix: "k"})
	_, read := get(t, b)
	return map[string]error{"list": listed, "read": read, "write": put(t, b, "k", digits)}
}

func TestReadGoesOnFromWhereItBroke(t *testing.T) {
	withFakeClock(t, func(t *testing.T, s3 *s3test.Server, b *Bucket) {
		s3.Inject(inSequence(s3test.Cut(3), s3test.Stall(4), s3test.Cut(0)))
		if got, err := get(t, b); got != digits || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
		var asked []string
		for _, c := range s3.Calls("GET") {
			asked = append(asked, c.Header.Get("Range")+" "+c.Header.Get("If-Match"))
		}
		const etag = `"781e5e245d69b566979b86e28d23f2c7"` // the MD5 of digits
		if want := []string{"bytes=0-4194303 ", "bytes=3-9 " + etag, "bytes=7-9 " + etag, "bytes=7-9 " + etag}; !slices.Equal(asked, want) {
			t.Errorf("asked for %q", asked)
		}
	})
}

func TestOnlyTriesWithoutProgressAreBounded(t *testing.T) {
	s3, b := start(t)
	s3.Inject(always(s3test.Cut(1)))
	if got, err := get(t, b); got != digits || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	s3.Inject(always(s3test.Cut(0)))
	if _, err := get(t, b); !errors.Is(err, errTruncated) || len(s3.Calls("GET")) != len(digits)+maxTries {
		t.Errorf("got %v after %d calls", err, len(s3.Calls("GET")))
	}
}

func TestNeverJoinsTheWrongBytes(t *testing.T) {
	for _, c := range []struct{ ignored, next, want string }{
		{"", "abcdefghij", "it was replaced"},
		{"If-Match", "abcdefghij", "it was replaced"},
		{"If-Match", "ab", "it was replaced"},
		{"Range", digits, "not the range"},
	} {
		s3, b := start(t)
		s3.Inject(inSequence(s3test.Cut(5), func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
			s3.Put("s3://b/k", c.next)
			r.Header.Del(c.ignored)
			next(w, r)
		}))
		if got, err := get(t, b); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

// A caller may treat a missing file as a fresh start. It must not do so for a file that
// vanished during a read.
func TestObjectDeletedMidwayIsNotMissing(t *testing.T) {
	s3, b := start(t)
	s3.Inject(inSequence(s3test.Cut(5), s3test.Refuse(http.StatusNotFound, "NoSuchKey")))
	if _, err := get(t, b); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestContentEncodingIsLeftAlone(t *testing.T) {
	s3, b := start(t)
	var zipped bytes.Buffer
	if err := gzip.NewWriter(&zipped).Close(); err != nil {
		t.Fatal(err)
	}
	s3.Put("s3://b/k", zipped.String())
	s3.Inject(always(func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		w.Header().Set("Content-Encoding", "gzip")
		next(w, r)
	}))
	if got, err := get(t, b); got != zipped.String() || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOutlastsFaultsThatPass(t *testing.T) {
	withFakeClock(t, func(t *testing.T, s3 *s3test.Server, b *Bucket) {
		s3.Inject(inSequence(s3test.Refuse(503, "SlowDown"), s3test.Refuse(500, "InternalError"), s3test.Hang, s3test.Refuse(400, "RequestTimeout")))
		for verb, err := range callEach(t, b) {
			if err != nil {
				t.Error(verb, err)
			}
		}
		if got, _ := s3.Get("s3://b/k"); got != digits {
			t.Errorf("the last try stored %q", got)
		}
	})
}

func TestFailureIsOneLineThatNamesTheFix(t *testing.T) {
	for _, c := range []struct {
		fault s3test.Fault
		want  string
		tries int
	}{
		{s3test.Refuse(404, "NoSuchBucket"), "there is no bucket named b: check the name", 1},
		{s3test.Refuse(404, "NotFound"), "S3 answered 404 NotFound", 1},
		{s3test.Refuse(403, "AccessDenied"), "access denied: allow s3:", 1},
		{s3test.Refuse(403, "InvalidAccessKeyId"), "S3 does not accept the AWS credentials (InvalidAccessKeyId)", 1},
		{s3test.Refuse(400, "ExpiredToken"), "S3 does not accept the AWS credentials (ExpiredToken)", 1},
		{s3test.Refuse(403, "RequestTimeTooSkewed"), "this machine's clock", 1},
		{s3test.Refuse(301, "PermanentRedirect"), "the bucket is not in us-east-1: set AWS_REGION", 1},
		{s3test.Refuse(503, "SlowDown"), "S3 answered 503 SlowDown", maxTries},
		{s3test.Refuse(502, "<br>"), "the answer, a 502, is not from S3", maxTries},
	} {
		s3, b := start(t)
		s3.Inject(always(c.fault))
		for verb, err := range callEach(t, b) {
			text := fmt.Sprint(err)
			if !strings.HasPrefix(text, verb+" s3://b/k: "+c.want) || len(text) > 140 || strings.Contains(text, "4442587FB7D0A2F9") || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("got %q, want %q", text, c.want)
			}
		}
		if got := []int{len(s3.Calls("LIST")), len(s3.Calls("GET")), len(s3.Calls("PUT"))}; !slices.Equal(got, []int{c.tries, c.tries, c.tries}) {
			t.Errorf("%s: tried %v times", c.want, got)
		}
	}
}

func TestEveryCallHasADeadline(t *testing.T) {
	withFakeClock(t, func(t *testing.T, s3 *s3test.Server, b *Bucket) {
		s3.Inject(always(s3test.Hang))
		for verb, err := range callEach(t, b) {
			if want := verb + " s3://b/k: S3 did not answer within 20s"; fmt.Sprint(err) != want {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func TestFollowsABucketToItsRegion(t *testing.T) {
	s3, b := start(t)
	s3.Inject(func(c s3test.Call) s3test.Fault {
		if strings.Contains(c.Header.Get("Authorization"), "/eu-west-1/s3/") {
			return nil
		}
		return func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			s3test.Refuse(http.StatusMovedPermanently, "PermanentRedirect")(w, r, nil)
		}
	})
	for verb, err := range callEach(t, b) {
		if err != nil {
			t.Error(verb, err)
		}
	}
	if _, err := get(t, open(t, "s3://b")); err != nil || len(s3.Calls("LIST")) != 2 || len(s3.Calls("GET")) != 2 {
		t.Errorf("the region was not kept: %v", err)
	}
}

func TestNamesMissingSettings(t *testing.T) {
	start(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	if _, err := get(t, open(t, "s3://b")); !strings.HasPrefix(fmt.Sprint(err), "read s3://b/k: no AWS credentials were found") {
		t.Errorf("got %v", err)
	}
	t.Setenv("AWS_REGION", "")
	if _, _, err := Open(t.Context(), "s3://b"); !strings.Contains(fmt.Sprint(err), "set AWS_REGION") {
		t.Errorf("got %v", err)
	}
}

func TestListingIsWholeOrAnError(t *testing.T) {
	const one = "<Contents><Key>a+b%2B%01</Key><Size>1</Size></Contents>"
	listBody := func(inner string) string { return "<ListBucketResult>" + inner + "</ListBucketResult>" }
	for body, want := range map[string]string{
		listBody("<IsTruncated>false</IsTruncated>" + one):                                 "a+b%2B%01",
		listBody("<IsTruncated>false</IsTruncated><EncodingType>url</EncodingType>" + one): "a b+\x01",
		listBody("<IsTruncated>true</IsTruncated>" + one):                                  "no way to the next",
		"<ListBucketResult><IsTruncated>false</IsTruncated>" + one:                         "cut short",
		"<html><body>Welcome</body></html>":                                                "not a listing from S3",
		"":                                                                                 "not a listing from S3",
	} {
		s3, b := start(t)
		s3.Inject(always(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) { fmt.Fprint(w, body) }))
		if page, err := b.List(t.Context(), Query{}); !strings.Contains(fmt.Sprint(page.Entries, err), want) {
			t.Errorf("%s: got %v, %v", body, page.Entries, err)
		}
	}
}

func TestStoresAFittingType(t *testing.T) {
	s3, b := start(t)
	for i, c := range []struct{ key, text, want string }{
		{"report.html", "", "text/html"},
		{"report.json", "{}", "application/json"},
		{"report", "<!doctype html>", "text/html"},
		{"large", "<!doctype html>" + strings.Repeat(" ", maxInMemory), "text/html"},
		{"notes", "FAIL", "text/plain"},
	} {
		if err := put(t, b, c.key, c.text); err != nil {
			t.Fatal(err)
		}
		if calls := s3.Calls("PUT"); len(calls) != i+1 || !strings.HasPrefix(calls[i].Header.Get("Content-Type"), c.want) {
			t.Errorf("%s: got %v", c.key, calls[i:])
		}
	}
}
