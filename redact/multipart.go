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

	"github.com/darkfork/darkfork/redact/internal/kind"
)

var fileName = regexp.MustCompile(`(?i);\s*filename[*\d]*\s*=`)

// scanMultipart writes a multipart body out again as text, with a slot for each
// value, and a token in place of each file. It reports whether the body could
// be read.
func (p *pass) scanMultipart(d *document, body []byte, boundary string) bool {
	d.source = nil
	write := func(text string) (start, end int) {
		start = len(d.source)
		d.source = append(d.source, text...)
		return start, len(d.source)
	}
	root := p.root()
	g := d.newGroup(root)
	reader := multipart.NewReader(bytes.NewReader(body), boundary)
	for {
		part, err := reader.NextPart()
		if err == io.EOF && len(d.source) > 0 { //nolint:errorlint // a wrapped EOF is a body that was cut
			write("--part--\r\n")
			return true
		}
		if err != nil {
			return false
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return false
		}
		// A sender picks its boundary at random, so a fixed one keeps equal
		// bodies equal. Content that holds it is a token, and cannot pose as parts.
		write("--part\r\n")
		for _, name := range slices.Sorted(maps.Keys(part.Header)) {
			for _, value := range part.Header[name] {
				start, end := write(name)
				d.add(start, end, verbatim, root.name())
				write(": ")
				start, end = write(value)
				if file := fileName.FindStringIndex(value); file != nil { // often a person's, in any spelling
					d.add(start, start+file[0], verbatim, root.name())
					d.add(start+file[1], end, verbatim, place{kind: kind.File})
				} else if name == "Content-Disposition" || name == "Content-Type" {
					d.add(start, end, verbatim, root.name())
				} else {
					d.add(start, end, verbatim, place{mode: leaf})
				}
				write("\r\n")
			}
		}
		write("\r\n")
		if text, ok := partText(part, content); ok && !bytes.Contains(text, []byte("--part")) {
			at := p.parameter(d, root, g, []byte(part.FormName()))
			start, end := write(string(text))
			d.add(start, end, verbatim, at)
		} else {
			d.source = p.appendToken(d.source, kind.File, content)
		}
		write("\r\n")
	}
}

// partText returns the content of a part that is text, and not a file.
func partText(part *multipart.Part, content []byte) (text []byte, ok bool) {
	media, parameters, _ := mime.ParseMediaType(part.Header.Get("Content-Type"))
	if part.FileName() != "" || !isTextual(media) || strings.EqualFold(part.Header.Get("Content-Transfer-Encoding"), "base64") {
		return nil, false
	}
	return decodeText(content, media, parameters["charset"])
}
