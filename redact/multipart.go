package redact

import (
	"bytes"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"regexp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
)

// disposition matches the name of a part, and where that of its file starts.
var disposition = regexp.MustCompile(`(?i)^(?:form-data|attachment|inline)(?:;\s*name="?([^";]*)"?)?(?:$|;\s*filename[*\d]*\s*=)`)

// scanMultipart rebuilds the multipart body in d as text, with a slot for each value and a
// token in place of each file.
func (st *redactState) scanMultipart(d *document, contentType string) error {
	_, parameters, _ := mime.ParseMediaType(contentType) // with no boundary, the reader fails
	reader := multipart.NewReader(bytes.NewReader(d.source), parameters["boundary"])
	d.source = nil
	write := func(text string) (start, end int) {
		start = len(d.source)
		d.source = append(d.source, text...)
		return start, len(d.source)
	}
	root := st.rootContext()
	g := d.newGroup(root)
	for {
		part, err := reader.NextPart()
		if err == io.EOF && len(d.source) > 0 { //nolint:errorlint // a wrapped EOF means a truncated body
			write("--part--\r\n")
			return nil
		}
		if err != nil {
			return body.ErrOpaque
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return body.ErrOpaque
		}
		// Senders pick a random boundary, so a fixed one is needed to keep equal bodies
		// equal. Content that contains it becomes a token, so it cannot be mistaken for
		// more parts.
		write("--part\r\n")
		for _, name := range slices.Sorted(maps.Keys(part.Header)) {
			for _, value := range part.Header[name] {
				start, end := write(name)
				d.add(start, end, body.Verbatim, root.forKey(st.classifyField([]byte(name))))
				write(": ")
				start, end = write(value)
				switch name {
				case "Content-Disposition":
					st.scanDisposition(d, start, end, root)
				case "Content-Type", "Content-Transfer-Encoding":
					scanProtocolValue(d, start, end)
				default:
					d.add(start, end, body.Verbatim, valueContext{mode: root.mode&open | flat})
				}
				write("\r\n")
			}
		}
		write("\r\n")
		if text, ok := partText(part, content); ok && !bytes.Contains(text, []byte("--part")) {
			vc := st.parameterContext(d, root, g, []byte(part.FormName()))
			vc.mode &^= isData
			start, end := write(string(text))
			d.add(start, end, body.Verbatim, vc)
		} else {
			d.source = st.appendToken(d.source, kind.File, content)
		}
		write("\r\n")
	}
}

// scanDisposition adds the slots of a part's Content-Disposition. A file's name often holds a
// person's, in any encoding.
func (st *redactState) scanDisposition(d *document, start, end int, root valueContext) {
	match := disposition.FindSubmatchIndex(d.source[start:end])
	if match == nil {
		d.addOpaque(start, end)
		return
	}
	if from, to := start+match[2], start+match[3]; from < to {
		d.add(from, to, body.Verbatim, root.forKey(st.classifyField(d.source[from:to])))
	}
	d.add(start+match[1], end, body.Verbatim, valueContext{kind: kind.File})
}

// partText returns a part's decoded content, and false if the part is a file or not text.
func partText(part *multipart.Part, content []byte) (text []byte, ok bool) {
	contentType := part.Header.Get("Content-Type")
	if part.FileName() != "" || !body.IsTextual(contentType) || strings.EqualFold(part.Header.Get("Content-Transfer-Encoding"), "base64") {
		return nil, false
	}
	return body.ToUTF8(contentType, content)
}
