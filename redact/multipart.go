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

var fileName = regexp.MustCompile(`(?i);\s*filename[*\d]*\s*=`)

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
				d.add(start, end, body.Verbatim, root.forKey())
				write(": ")
				start, end = write(value)
				if file := fileName.FindStringIndex(value); file != nil { // file names often hold a person's name, in any encoding
					d.add(start, start+file[0], body.Verbatim, root.forKey())
					d.add(start+file[1], end, body.Verbatim, valueContext{kind: kind.File})
				} else if name == "Content-Disposition" || name == "Content-Type" {
					d.add(start, end, body.Verbatim, root.forKey())
				} else {
					d.add(start, end, body.Verbatim, valueContext{mode: leaf})
				}
				write("\r\n")
			}
		}
		write("\r\n")
		if text, ok := partText(part, content); ok && !bytes.Contains(text, []byte("--part")) {
			vc := st.parameterContext(d, root, g, []byte(part.FormName()))
			start, end := write(string(text))
			d.add(start, end, body.Verbatim, vc)
		} else {
			d.source = st.appendToken(d.source, kind.File, content)
		}
		write("\r\n")
	}
}

// partText returns a part's decoded content, and false if the part is a file or not text.
func partText(part *multipart.Part, content []byte) (text []byte, ok bool) {
	contentType := part.Header.Get("Content-Type")
	if part.FileName() != "" || !body.IsTextual(contentType) || strings.EqualFold(part.Header.Get("Content-Transfer-Encoding"), "base64") {
		return nil, false
	}
	return body.ToUTF8(contentType, content)
}
