package rpc

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/darkfork/darkfork/internal/grpctest"
)

func frameOf(flags byte, data string) string {
	frame := AppendFrame(nil, []byte(data))
	frame[0] = flags
	return string(frame)
}

func gzipFrame(data string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(data))
	_ = w.Close()
	return frameOf(compressedFrame, packed.String())
}

func decoderFor(path, contentType string, maxBody int) *Decoder {
	call := ParseCall(http.MethodPost, path, http.Header{"Content-Type": {contentType}})
	return NewDecoder(call, Options{Schema: func(string) *protoregistry.Files { return grpctest.Files() }, Hide: hideAsHex, MaxBody: maxBody})
}

func TestAnswers(t *testing.T) {
	const get, list, unknown = grpctest.Path + "Get", grpctest.Path + "List", "/a.B/C"
	const five, fiveJSON = "\x10\x05", `{"ownerName":"","balance":5,"cursor":""}`
	one, webOK, b64 := frameOf(0, five), frameOf(webTrailerFrame, "grpc-status: 0\r\n"), base64.StdEncoding.EncodeToString
	for _, c := range []struct{ why, path, media, body, trailer, want string }{
		{"a unary answer is its message", get, "grpc", one, "0", fiveJSON + " 0"},
		{"a stream is an array, even of one", list, "grpc+proto", one, "0", "[" + fiveJSON + "] 0"},
		{"or of none", list, "grpc", "", "0", "[] 0"},
		{"with no schema, two messages are a stream", unknown, "grpc", one + one, "0", `[{"2":"x0005"},{"2":"x0005"}] 0`},
		{"a message may be compressed", get, "grpc", gzipFrame(five), "0", fiveJSON + " 0"},
		{"messages inflate to max_body together", list, "grpc", strings.Repeat(gzipFrame(lengthField(1, strings.Repeat("a", 600))), 2), "0", "too large"},
		{"no status is not OK", get, "grpc", one, "", fiveJSON + " 2"},
		{"nor is a status that is no number", get, "grpc", one, "OK", fiveJSON + " 2"},
		{"a cut frame is a digest, and keeps its status", get, "grpc", one[:6], "13", "digest 13"},
		{"so is an unknown codec", get, "grpc+thrift", one, "0", "digest 0"},
		{"gRPC-Web has its trailers in the body", get, "grpc-web", one + webOK, "", fiveJSON + " 0"},
		{"which must be its end", get, "grpc-web", webOK + one, "", "digest 2"},
		{"its text is padded after each frame", get, "grpc-web-text", b64([]byte(one)) + b64([]byte(webOK)), "", fiveJSON + " 0"},
		{"a Connect stream ends with a message", list, "connect+proto", one + frameOf(connectEndFrame, `{"error":{"code":"canceled"}}`), "", "[" + fiveJSON + "] 1"},
		{"and is not OK without it", list, "connect+json", frameOf(0, `{"balance":"5"}`), "", `[{"balance":5,"ownerName":"","cursor":""}] 2`},
		{"with no schema, any string in JSON may be bytes", unknown, "grpc+json", frameOf(0, `{"a":[{"b":"TQ"},5,""]}`), "0", `{"a":[{"b":"x5451"},5,""]} 0`},
		{"as may one that the schema lacks", get, "grpc+json", frameOf(0, `{"new":"TQ","cursor":["TQ"],"parent":"TQ"}`), "0",
			`{"new":"x5451","cursor":["x5451"],"parent":"x5451","ownerName":"","balance":0} 0`},
		{"an empty unary Connect answer is a message", get, "proto", "", "", `{"ownerName":"","balance":0,"cursor":""} 0`},
		{"plain protobuf may name its type", "/accounts/7", `x-protobuf; messageType="` + grpctest.Package + `.Account"`, five, "", fiveJSON + " "},
		{"or its method, as in Twirp", "/twirp" + get, "protobuf", five, "", fiveJSON + " "},
	} {
		m := Message{Status: http.StatusOK, Header: http.Header{"Content-Type": {"application/" + c.media}, "Grpc-Encoding": {"gzip"}}, Body: []byte(c.body)}
		if c.trailer != "" {
			m.Trailer = http.Header{"Grpc-Status": {c.trailer}}
		}
		err := decoderFor(c.path, "application/"+c.media, 1000).Answer(&m)
		got := string(m.Body) + " " + m.Trailer.Get("Grpc-Status")
		if err != nil {
			got = "too large"
		} else if m.Opaque {
			got = "digest " + m.Trailer.Get("Grpc-Status")
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.why, got, c.want)
		}
	}
}

func TestOnlyAMethodsPathIsTakenForOne(t *testing.T) {
	for _, c := range []struct {
		path, media string
		want        bool
	}{
		{"/greeter/sayHello", "grpc", true},
		{"/api/shop.v1.Cart/Add", "grpc-web", true},
		{"/shop.v1beta1.Sha256/Get", "proto", true},
		{grpctest.Path + "Get", "x-protobuf", true},
		{"/accounts/u_4111111111111111.x/get", "proto", false},
		{"/patients/MRN48213377/Visits", "proto", false},
		{"/mrn.A48_21_33/Visits", "grpc", false},
		{"/users/mara.quill/orders", "grpc-web", false},
		{"/Mara/Orders", "proto", false},
		{"/users/mara", "proto", false},
		{"/Users/Mara", "x-protobuf", false},
		{"/shop.Cart/mara@example.com", "grpc", false},
		{"/shop.Cart/Add", "json", false},
	} {
		if got := decoderFor(c.path, "application/"+c.media, 1).NamesMethod(); got != c.want {
			t.Errorf("%s as %s: got %v", c.path, c.media, got)
		}
	}
}

func TestEqualDetailsAreStoredAlike(t *testing.T) {
	const name, want = "google.rpc.ErrorInfo", `google.rpc.ErrorInfo {"reason":"FROZEN","domain":"","metadata":{"a":"","b":""}}`
	entry := func(key string) string { return lengthField(3, lengthField(1, key)) }
	var bodies []string
	for _, keys := range []string{"ab", "ba"} {
		info := lengthField(1, "FROZEN") + entry(keys[:1]) + entry(keys[1:])
		status := lengthField(2, "a message with "+keys) + lengthField(3, lengthField(1, "type.googleapis.com/"+name)+lengthField(2, info))
		grpc := Message{Status: http.StatusOK, Trailer: http.Header{grpcDetailsKey: {base64.RawStdEncoding.EncodeToString([]byte(status))}}}
		connect := Message{Status: http.StatusBadRequest, Body: fmt.Appendf(nil, `{"code":"aborted","details":[{"type":%q,"value":%q}]}`, name, base64.StdEncoding.EncodeToString([]byte(info)))}
		_ = decoderFor("/a.B/C", "application/grpc", 1000).Answer(&grpc)
		_ = decoderFor("/a.B/C", "application/proto", 1000).Answer(&connect)
		if got := [...]string{grpc.Trailer.Get(grpcDetailsKey), connect.Trailer.Get(grpcDetailsKey)}; got != [...]string{want, want} {
			t.Errorf("got the details %q", got)
		}
		bodies = append(bodies, string(connect.Body))
	}
	if bodies[0] != bodies[1] || !json.Valid([]byte(bodies[0])) {
		t.Errorf("got the bodies %q", bodies)
	}
}

func TestTheHeadOfARequestHasItsWholeFields(t *testing.T) {
	account := lengthField(4, lengthField(1, "Mara")+lengthField(3, strings.Repeat("x", 1000)))
	header := http.Header{"Content-Type": {"application/protobuf; proto=" + grpctest.Package + ".Account"}}
	for size, want := range map[int]string{8: "", 9: "Mara", 100: "Mara"} {
		got := decoderFor("/", header.Get("Content-Type"), 1000).RequestHead(header, []byte(account[:size]))
		if !strings.Contains(string(got), `"parent":{"ownerName":"`+want+`"`) {
			t.Errorf("%d bytes gave %s", size, got)
		}
	}
}

func FuzzDecoder(f *testing.F) {
	f.Add([]byte(frameOf(0, "\x10\x05")+frameOf(webTrailerFrame, "grpc-message: a%20b\r\n")), 2)
	f.Add([]byte(gzipFrame("{}")+frameOf(connectEndFrame, `{"error":{"code":"internal"},"metadata":{"a":["b"]}}`)), 1)
	f.Add([]byte(`{"code":"internal","details":[{"type":"a"},{"value":"AA"}]}`), 3)
	f.Fuzz(func(t *testing.T, data []byte, chunk int) {
		for _, media := range []string{"grpc", "grpc-web", "grpc-web-text", "connect+json", "proto"} {
			m := Message{Status: http.StatusOK, Header: http.Header{"Content-Type": {"application/" + media}, "Grpc-Encoding": {"gzip"}}, Body: data}
			err := decoderFor(grpctest.Path+"Get", "application/"+media, 1<<16).Answer(&m)
			head := decoderFor(grpctest.Path+"Get", "application/"+media, 1<<16).RequestHead(m.Header, data)
			if media != "connect+json" && head != nil && !json.Valid(head) {
				t.Fatalf("the head in %s gave %q", media, head)
			}
			if _, found := Status(nil, m.Trailer); !found || err == nil && !m.Opaque && len(m.Body) > 0 && !json.Valid(m.Body) {
				t.Fatalf("%s gave %q and %v", media, m.Body, m.Trailer)
			}
		}
		d := decoderFor(grpctest.Path+"Get", "application/proto", 1<<16)
		m := Message{Status: http.StatusNotFound, Body: data}
		_ = d.Answer(&m)
		if json.Valid(data) != json.Valid(m.Body) {
			t.Fatalf("an error became %q", m.Body)
		}
		m = Message{URL: "/?encoding=proto&base64=1&message=" + string(data)}
		_ = d.Request(&m)
		if len(m.Body) > 0 && strings.Contains(m.URL, "&message=") {
			t.Fatalf("the message is still in %q", m.URL)
		}

		d.decodeDetails(http.Header{grpcDetailsKey: {string(data), base64.StdEncoding.EncodeToString(data)}})

		var counter FrameCounter
		for rest := data; len(rest) > 0; rest = rest[min(len(rest), max(1, chunk)):] {
			counter.Add(rest[:min(len(rest), max(1, chunk))])
		}
		if _, count, _, err := splitFrames(data, 0); err == nil && count != counter.Begun {
			t.Fatalf("%d frames were counted as %d", count, counter.Begun)
		}
		if _, _, _, err := splitFrames(data, 0); err == nil && new(FrameSplitter).Split(data, chunk) != len(data) {
			t.Fatal("a whole frame was held back")
		}
	})
}

func BenchmarkGRPCStream(b *testing.B) {
	for codec, message := range map[string]string{
		"proto": string(grpctest.Wire("Account", `{"ownerName":"An Ordinary Name","balance":123456,"cursor":"AAAAAAAAAAAAAAAA"}`)),
		"json":  `{"ownerName":"An Ordinary Name","balance":"123456","cursor":"AAAAAAAAAAAAAAAA"}`,
	} {
		for _, size := range []int{400_000, 4 << 20} {
			data := bytes.Repeat([]byte(frameOf(0, message)), size/(frameHeadSize+len(message)))
			b.Run(fmt.Sprint(codec, "/", size), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				b.ReportAllocs()
				for b.Loop() {
					m := Message{Status: http.StatusOK, Header: http.Header{"Content-Type": {"application/grpc+" + codec}}, Body: data}
					if decoderFor(grpctest.Path+"List", "application/grpc", 4<<20).Answer(&m) != nil || m.Opaque {
						b.Fatal("the stream was not decoded")
					}
				}
			})
		}
	}
}
