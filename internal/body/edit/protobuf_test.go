package edit_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/darkfork/darkfork/internal/body/edit"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/grpctest"
)

const everything = "application/x-protobuf; messageType=" + grpctest.Package + ".Everything"

// answer returns an answer of a method of grpctest's service, or of none if method is empty.
func answer(method, contentType, text string) edit.Message {
	m := message(contentType, text)
	m.Header.Set("Connect-Protocol-Version", "1")
	m.Header.Set("Grpc-Encoding", "gzip")
	m.IsAnswer, m.Schema = true, func(string) *protoregistry.Files { return grpctest.Files() }
	if method != "" {
		m.Call = rpc.ParseCall(http.MethodPost, grpctest.Path+method, m.Header)
	}
	return m
}

func wire(name, text string) string { return string(grpctest.Wire(name, text)) }

func framed(flags byte, text string) string {
	frame := rpc.AppendFrame(nil, []byte(text))
	frame[0] = flags
	return string(frame)
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func lengthField(number protowire.Number, value string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
}

func TestProtocols(t *testing.T) {
	old, edited, other := wire("Account", `{"balance":121}`), wire("Account", `{"balance":70000}`), wire("Account", `{"balance":5}`)
	trailers, end := framed(0x80, "grpc-status: 0\r\nid: 121"), framed(2, `{"metadata":{"id":["121"]}}`)
	text := func(frames string) string { return base64.StdEncoding.EncodeToString([]byte(frames)) }
	for _, c := range []struct{ name, method, contentType, text, leaves, want string }{
		{"grpc", "Get", "application/grpc", framed(0, old), ".balance=n:121", framed(0, edited)},
		{"a stream is an array", "List", "application/grpc", framed(0, old), "[0].balance=n:121", framed(0, edited)},
		{"compressed frames", "List", "application/grpc", framed(1, gzipped(other)) + framed(0, "") + framed(1, gzipped(old)),
			"[0].balance=n:5|[2].balance=n:121", framed(1, gzipped(other)) + framed(0, "") + framed(0, edited)},
		{"grpc-web", "Get", "application/grpc-web+proto", framed(0, old) + trailers, ".balance=n:121", framed(0, edited) + trailers},
		{"grpc-web text", "Get", "application/grpc-web-text", text(framed(0, old)) + text(trailers), ".balance=n:121", text(framed(0, edited) + trailers)},
		{"connect", "Get", "application/proto", old, ".balance=n:121", edited},
		{"a connect stream", "List", "application/connect+proto", framed(0, old) + end, "[0].balance=n:121", framed(0, edited) + end},
		{"connect in json", "Get", "application/json", `{"owner_name":"121", "balance":"121"}`, ".ownerName=s:121|.balance=n:121", `{"owner_name":"70000", "balance":"70000"}`},
		{"a connect error", "Get", "application/json", `{"message":"no 121"}`, ".message=s:no 121", `{"message":"no 70000"}`},
		{"json in frames", "List", "application/connect+json", framed(0, `{"balance":121}`) + end, "[0].balance=n:121", framed(0, `{"balance":70000}`) + end},
		{"json with no schema", "", "application/grpc+json", framed(0, `{"a":"121"}`), ".a=s:121", framed(0, `{"a":"70000"}`)},
		{"no schema", "", "application/x-protobuf", lengthField(4, old+lengthField(1, "a121")+old) + "\x0d\x79\x00\x00\x00",
			".1[0]=n:121|.4[0].1[0]=s:a121|.4[0].2[0]=n:121|.4[0].2[1]=n:121", lengthField(4, edited+lengthField(1, "a70000")+edited) + "\x0d\x70\x11\x01\x00"},
		{"unknown fields and order stay", "Get", "application/proto", "\x48\x05" + old + lengthField(1, "a"), ".ownerName=s:a|.balance=n:121|.9[0]=n:5", "\x48\x05" + edited + lengthField(1, "a")},
		{"a message in two parts", "Get", "application/proto", lengthField(4, old) + other + lengthField(4, lengthField(1, "121")),
			".balance=n:5|.parent.ownerName=s:121|.parent.balance=n:121", lengthField(4, edited) + other + lengthField(4, lengthField(1, "70000"))},
		{"a padded length", "Get", "application/proto", "\x22\x82\x00" + old, ".parent.balance=n:121", lengthField(4, edited)},
		{"a broken message after a good one", "List", "application/grpc", framed(0, old) + framed(0, old+lengthField(4, "\xff")), "", ""},
		{"broken json after good json", "List", "application/grpc+json", framed(0, `{"balance":121}`) + framed(0, "{"), "", ""},
		{"a cut frame", "List", "application/grpc", framed(0, old) + "\x00", "", ""},
		{"too much once inflated", "List", "application/grpc", framed(0, old) + framed(1, gzipped(lengthField(1, strings.Repeat("a", 1<<20)))), "", ""},
		{"another codec", "Get", "application/grpc+thrift", framed(0, old), "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := swapping("121", "70000", edit.Untyped)
			got := edit.Body(answer(c.method, c.contentType, c.text), r)
			if leaves := strings.Join(r.leaves, "|"); leaves != c.leaves || string(got) != c.want || len(r.path) > 0 {
				t.Errorf("got  %s, %q\nwant %s, %q", leaves, got, c.leaves, c.want)
			}
		})
	}
}

func TestARequestHasTheMethodsInput(t *testing.T) {
	m := answer("Get", "application/grpc", framed(0, wire("Query", `{"clientId":"c","cursor":"/w=="}`)))
	m.IsAnswer = false
	r := swapping("/w==", "AAEC", edit.String)
	got, want := edit.Body(m, r), framed(0, wire("Query", `{"clientId":"c","cursor":"AAEC"}`))
	if string(got) != want || !slices.Equal(r.leaves, []string{".clientId=s:c", ".cursor=s:/w=="}) {
		t.Errorf("got %q with %q, want %q", got, r.leaves, want)
	}
}

// answersEverything returns grpctest's schema with Everything as the answer of Get.
func answersEverything(t *testing.T) *protoregistry.Files {
	set := new(descriptorpb.FileDescriptorSet)
	for file := range grpctest.Files().RangeFiles {
		p := protodesc.ToFileDescriptorProto(file)
		if len(p.Service) > 0 {
			p.Service[0].Method[0].OutputType = new("." + grpctest.Package + ".Everything")
		}
		set.File = append(set.File, p)
	}
	files, err := protodesc.NewFiles(set)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// inBothCodecs edits an Everything as binary protobuf and as JSON. want is empty for no change.
func inBothCodecs(t *testing.T, text, want string, visitor func() *recorder) (leaves string) {
	t.Helper()
	binary, wantWire := visitor(), ""
	if want != "" {
		wantWire = wire("Everything", want)
	}
	if got := edit.Body(answer("", everything, wire("Everything", text)), binary); string(got) != wantWire {
		t.Errorf("%s: got %q, want %q", text, got, wantWire)
	}
	json, m := visitor(), answer("Get", "application/json", text)
	m.Schema = func(string) *protoregistry.Files { return answersEverything(t) }
	if got := edit.Body(m, json); string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if !slices.Equal(binary.leaves, json.leaves) {
		t.Errorf("binary shows %q, and JSON %q", binary.leaves, json.leaves)
	}
	return strings.Join(binary.leaves, "|")
}

func TestFieldsOfEachKind(t *testing.T) {
	const account = `"@type":"x/` + grpctest.Package + `.Account"`
	for _, c := range []struct{ text, replacement, leaves string }{
		{`{"i32":121,"i64":"121","s32":121,"sf32":121,"sf64":"121"}`, "-2147483648", ".i32=n:121|.i64=n:121|.s32=n:121|.sf32=n:121|.sf64=n:121"},
		{`{"u64":"121","f64":"121"}`, "18446744073709551615", ".u64=n:121|.f64=n:121"},
		{`{"single":121,"twice":121,"flag":true,"state":"STATE_OPEN","at":"2020-01-01T00:00:00Z"}`, "1.5", ".single=n:121|.twice=n:121"},
		{`{"packed":["1","121"],"unpacked":[2,121],"texts":["","121"]}`, "300", ".packed[0]=n:1|.packed[1]=n:121|.unpacked[0]=n:2|.unpacked[1]=n:121|.texts[1]=s:121"},
		{`{"children":[{},{"child":{"word":"121"}}]}`, strings.Repeat("long", 40), ".children[1].child.word=s:121"},
		{`{"byName":{"a":{"balance":"121"}},"wrapped":"121"}`, "300", ".byName.a.balance=n:121|.wrapped=n:121"},
		{`{"free":{"a":[121,{"b":"121"}]}}`, "300", ".free.a[0]=n:121|.free.a[1].b=s:121"},
		{`{"any":{` + account + `,"owner_name":"121"}}`, "f1be", ".any.ownerName=s:121"},
		{`{"any":{"@type":"x/google.protobuf.Int64Value","value":"121"}}`, "300", ".any.value=n:121"},
	} {
		want := strings.ReplaceAll(c.text, "121", c.replacement)
		if got := inBothCodecs(t, c.text, want, func() *recorder { return swapping("121", c.replacement, edit.Untyped) }); got != c.leaves {
			t.Errorf("got %s, want %s", got, c.leaves)
		}
	}
}

func TestAReplacementMustFitItsField(t *testing.T) {
	for replacement, text := range map[string]string{
		"f1be":       `{"i64":"121","twice":121,"wrapped":"121"}`,
		"2147483648": `{"i32":121,"s32":121,"sf32":121}`,
		"-1":         `{"u32":121,"u64":"121","f32":121}`,
		"1.5":        `{"i64":"121"}`,
		"007":        `{"i64":"121"}`,
		"\xff":       `{"someText":"121","data":"121A"}`,
	} {
		inBothCodecs(t, text, "", func() *recorder { return swapping("121", replacement, edit.String) })
	}
}

func TestOnlyTheKeysOfMapsAreRenamed(t *testing.T) {
	rename := map[string]string{"a": "longer", "1": "-300", "2": "no number", "byName": "x", "balance": "x"}
	visitor := func() *recorder { return &recorder{rename: rename} }
	inBothCodecs(t, `{"byName":{"a":{"balance":"1"}},"byNumber":{"1":"","2":""},"free":{"a":null}}`,
		`{"byName":{"longer":{"balance":"1"}},"byNumber":{"-300":"","2":""},"free":{"longer":null}}`, visitor)
}
