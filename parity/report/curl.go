package report

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/internal/header"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/shell"
	"github.com/darkfork/darkfork/parity"
)

// curl returns the command that sends a leg's request again: curl, or grpcurl for gRPC. It is lines of
// printable text, in which tokens stand as they are stored. It is empty if there is too little of the
// request to send.
func curl(q parity.LegRequest) string {
	if !canSend(q) {
		return ""
	}
	if isGRPC(q) {
		return grpcurl(q)
	}
	url, options := curlTarget(q)
	head := slices.Concat([]string{"curl", "-sS", "-i", "--globoff"}, options)
	pipe, data := curlBody(q)
	switch {
	case q.Method == http.MethodHead && data == "": // with -X, curl would wait for a body
		head = append(head, "--head")
	case q.Method != http.MethodGet || data != "":
		head = append(head, "-X", q.Method)
	}
	if headerOf(q, "accept-encoding") != "" {
		head = append(head, "--compressed")
	}

	lines := []string{pipe + shell.Command(head...) + " " + url}
	headers := sendableHeaders(q)
	for _, h := range headers {
		if strings.EqualFold(h.Name, "content-type") && data != "" && !needsBodyFile(q) {
			h.Value = asStored(h.Value, q.Body)
		}
		if h.Value == "" {
			lines = append(lines, "-H "+shell.Quote(h.Name+";"))
		} else {
			lines = append(lines, "-H "+shell.Quote(h.Name+": "+h.Value))
		}
	}
	if data == "" && slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, q.Method) {
		lines = append(lines, "-H 'content-length: 0'") // some servers refuse these with no length
	}
	// A header with no value keeps curl from adding its own.
	own := []string{"accept", "user-agent"}
	if data != "" {
		own = append(own, "content-type")
	}
	own = filter(own, func(name string) bool {
		return !slices.ContainsFunc(headers, func(h parity.Header) bool { return strings.EqualFold(h.Name, name) })
	})
	lines = append(lines, strings.Join(mapSlice(own, func(name string) string { return "-H " + name + ":" }), " "), data)
	return join(" \\\n  ", lines...)
}

var charsetParameter = regexp.MustCompile(`(?i)(;\s*charset=)[^;]*`)

// asStored returns the Content-Type of a body as it is stored, which is in UTF-8.
func asStored(contentType, body string) string {
	charset := header.Charset(contentType)
	isASCII := !strings.ContainsFunc(body, func(r rune) bool { return r > unicode.MaxASCII })
	if charset == "" || isASCII && !strings.HasPrefix(charset, "utf-") {
		return contentType
	}
	return charsetParameter.ReplaceAllString(contentType, "${1}utf-8")
}

func canSend(q parity.LegRequest) bool {
	return q.URL != "" && q.Inexact != parity.NotKept && q.Inexact != parity.HeadCut &&
		httpguts.ValidHeaderFieldName(q.Method) && httpguts.ValidHeaderFieldValue(q.URL) // a method is spelled like a header's name
}

func targetOf(q parity.LegRequest) string { return strings.TrimPrefix(q.URL, q.Base) }

// urlVariable names the variable that stands for a leg's URL if that is not known.
func urlVariable(leg string) string {
	if leg == "prod" || leg == "control" {
		return strings.ToUpper(leg) + "_URL"
	}
	return "TEST_URL"
}

func legTitle(leg string) string {
	switch leg {
	case "prod":
		return "production"
	case "control":
		return "the control leg"
	}
	return "the test path"
}

var (
	// plainTarget matches a path and a query that curl sends unchanged as a part of a URL.
	plainTarget = regexp.MustCompile(`^/[!"$-~]*$`)
	dotSegment  = regexp.MustCompile(`/\.\.?(/|\?|$)`)
)

// curlTarget returns the shell's word for a leg's URL, and the options that it needs.
func curlTarget(q parity.LegRequest) (url string, options []string) {
	base, target := q.Base, targetOf(q)
	if rest, h2c := strings.CutPrefix(base, "h2c://"); h2c {
		base, options = "http://"+rest, []string{"--http2-prior-knowledge"}
	}
	switch {
	case !plainTarget.MatchString(target): // after a host, it could also make another host of it
		if _, path, ok := strings.Cut(strings.Replace(base, "://", "", 1), "/"); ok && strings.HasPrefix(target, "/") {
			target = "/" + path + target
		}
		options, target = append(options, "--request-target", target), "/"
	case dotSegment.MatchString(target):
		options = append(options, "--path-as-is")
	}
	if base == "" {
		return shell.Variable(urlVariable(q.Leg), "the URL of "+legTitle(q.Leg)) + shell.Quote(target), options
	}
	return shell.Quote(base + target), options
}

func needsBodyFile(q parity.LegRequest) bool {
	return q.Inexact == parity.BodyCut || q.Inexact == parity.BodyNotKept || q.Inexact == parity.BodyProtobuf && !isGRPC(q)
}

var bodyFile = shell.Variable("BODY_FILE", "a file that holds the body")

// curlBody returns what goes before curl and what goes last, for the request's body.
func curlBody(q parity.LegRequest) (pipe, data string) {
	switch {
	case needsBodyFile(q):
		return "", "--data-binary @" + bodyFile
	case q.Body == "":
		return "", ""
	case shell.Printable(q.Body):
		return "", "--data-raw " + shell.Quote(q.Body) // --data would read the file that a leading @ names
	}
	return shell.Printf(q.Body) + " | \\\n  ", "--data-binary @-"
}

func headerOf(q parity.LegRequest, name string) string {
	if i := slices.IndexFunc(q.Headers, func(h parity.Header) bool { return strings.EqualFold(h.Name, name) }); i >= 0 {
		return q.Headers[i].Value
	}
	return ""
}

// sendableHeaders leaves out the headers that describe one connection or the body's bytes on it, and those
// that would add the calls of a new request to the stored pair.
func sendableHeaders(q parity.LegRequest) []parity.Header {
	listed := []string{headerOf(q, "connection")}
	return filter(q.Headers, func(h parity.Header) bool {
		name := http.CanonicalHeaderKey(h.Name)
		switch name {
		case "Content-Length", "Content-Encoding", "Expect":
			return false
		case "Host": // a token there would reach no service, so the URL's stands in
			return !payload.HasToken(h.Value) && httpguts.ValidHostHeader(h.Value)
		case "X-Darkfork-Leg":
		default:
			if hop.Is(name) || httpguts.HeaderValuesContainsToken(listed, name) || strings.HasPrefix(name, "X-Darkfork-") {
				return false
			}
		}
		return httpguts.ValidHeaderFieldName(h.Name) && httpguts.ValidHeaderFieldValue(h.Value)
	})
}

var grpcMethod = regexp.MustCompile(`^/\w[\w.]*/\w+$`)

// isGRPC reports whether q is a call that grpcurl can make. curl cannot turn JSON back into protobuf.
func isGRPC(q parity.LegRequest) bool {
	return strings.TrimSuffix(headerOf(q, "content-type"), "+proto") == "application/grpc" && q.Inexact == parity.BodyProtobuf && grpcMethod.MatchString(targetOf(q))
}

func grpcurl(q parity.LegRequest) string {
	head := []string{"grpcurl"}
	scheme, address, _ := strings.Cut(q.Base, "://")
	address, _, _ = strings.Cut(address, "/")
	port := ":443"
	if scheme != "https" {
		head, port = append(head, "-plaintext"), ":80"
	}
	if strings.LastIndex(address, ":") <= strings.LastIndex(address, "]") {
		address += port
	}
	address = shell.Command(address)
	if q.Base == "" {
		address = shell.Variable(urlVariable(q.Leg), "the host and port of "+legTitle(q.Leg))
	}

	lines := []string{shell.Command(head...)}
	for _, h := range sendableHeaders(q) {
		switch name := strings.ToLower(h.Name); {
		case name == "host":
			lines = append(lines, shell.Command("-authority", h.Value))
		case name == "user-agent":
			lines = append(lines, shell.Command("-user-agent", h.Value))
		case name != "content-type" && !strings.HasPrefix(name, "grpc-"):
			lines = append(lines, "-H "+shell.Quote(h.Name+": "+h.Value))
		}
	}
	messages := mapSlice(gjson.Parse(q.Body).Array(), func(m gjson.Result) string { return m.Raw })
	lines = append(lines, "-d "+shell.Quote(strings.Join(messages, " ")), "-- "+address+" "+shell.Command(targetOf(q)[1:]))
	return strings.Join(lines, " \\\n  ")
}
