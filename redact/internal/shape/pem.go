package shape

import (
	"bytes"

	"github.com/darkfork/darkfork/internal/body/kind"
)

// findPEM returns the block whose BEGIN line starts at text[start]. Its lines may end in line
// feeds, escaped line feeds or spaces.
func findPEM(text []byte, start int) kind.Span {
	body := boundaryEnd(text, start, "BEGIN ")
	if body < 0 {
		return kind.Span{}
	}
	for i := body; i < len(text) && boundaryEnd(text, i, "BEGIN ") < 0; i++ {
		if end := boundaryEnd(text, i, "END "); end >= 0 {
			return secretSpan(start, end)
		}
	}
	if end := cutOffEnd(text, body); end > body {
		return secretSpan(start, end)
	}
	return kind.Span{}
}

// boundaryEnd returns the end of the -----BEGIN LABEL----- or -----END LABEL----- at text[i], or
// -1. SSH2 keys have four dashes and a space for the five dashes.
func boundaryEnd(text []byte, i int, word string) int {
	const dashes, maxLabelLen = "----", 64
	if !bytes.HasPrefix(text[i:], []byte(dashes)) || !isOneOf(byteAt(text, i+len(dashes)), "- ") {
		return -1
	}
	label, ok := bytes.CutPrefix(text[i+len(dashes)+1:], []byte(word))
	if !ok {
		return -1
	}
	n := bytes.Index(label[:min(len(label), maxLabelLen)], []byte(dashes))
	if n < 0 {
		return -1
	}
	end := len(text) - len(label) + n + len(dashes)
	if byteAt(text, end) == '-' {
		end++
	}
	return end
}

// cutOffEnd returns where a block with no END line ends: after its last full line of base64, and
// the part of a line that may follow.
func cutOffEnd(text []byte, body int) int {
	const minLineLen = 32
	maxGap := 16 // between lines: indentation, quotes or markup
	end := body
	if first := skipWhile(text, skipWhile(text, body, isBlank), isPEMByte); isOneOf(byteAt(text, first), ":-") {
		maxGap = 256 // headers, such as Proc-Type: 4,ENCRYPTED
	}
	for i := body; i < len(text) && i-end <= maxGap; i++ {
		start := i
		i = skipWhile(text, i, isPEMByte)
		if i-start >= minLineLen {
			end = i
		}
	}
	start := skipWhile(text, end, isBlank)
	stop := skipWhile(text, skipWhile(text, start, isPEMByte), func(b byte) bool { return b == '=' })
	// A word that goes on is another value: m@example.com, 192.0.2.7, pin=1234.
	next := byteAt(text, stop)
	if stop == start || isAlnum(next) || isOneOf(next, "@:") || isOneOf(next, ".-_") && isAlnum(byteAt(text, stop+1)) {
		return end
	}
	return stop
}

// isPEMByte matches base64, and the backslash of an escaped line feed or slash.
func isPEMByte(b byte) bool { return isAlnum(b) || b == '+' || b == '/' || b == '\\' }
