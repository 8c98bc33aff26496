package shape

import (
	"bytes"
	"strings"

	"github.com/darkfork/darkfork/internal/body/kind"
)

// FindBlocks appends the spans that would be cut apart if text were split at its URLs, labels and
// form fields: PEM blocks, a card's track data, and passwords with punctuation in connection
// strings. They are in order and do not overlap. It leaves out what survives the splitting, such
// as the user and password of a well-formed URL.
func FindBlocks(found []kind.Span, text []byte) []kind.Span {
	return findBlocks(found, text, false)
}

// findBlocks is FindBlocks. With allLogins, it also finds the logins that survive splitting.
func findBlocks(found []kind.Span, text []byte, allLogins bool) []kind.Span {
	done := 0         // no span may start before this
	settingsFrom := 0 // the end of the last value of a setting
	var signs [2]int  // just after the last two at signs
	inURL := false    // there is a :// earlier in this word
	for i := 0; i < len(text); i++ {
		var card, secret kind.Span
		switch text[i] {
		case '-':
			secret = findPEM(text, i)
		case '^':
			card, secret = findTrack1(text, done, i)
		case 'D':
			card, secret = findTrack2(text, done, i)
		case '=':
			card, secret = findTrack2(text, done, i)
			if card.Kind == kind.None && i >= settingsFrom {
				secret = findSetting(text, i, inURL)
				settingsFrom = secret.End
			}
		case '@':
			// A user's name may hold one at sign. Looking back no further keeps the time linear.
			login, fragile := findLogin(text, max(done, signs[0]), i)
			signs = [2]int{signs[1], i + 1}
			if fragile || allLogins {
				secret = login
			} else {
				done = max(done, login.End)
				i = max(i, done-1)
			}
		case ':':
			inURL = inURL || bytes.HasPrefix(text[i:], []byte("://"))
		case ' ', '\t', '\n', '"':
			inURL = false
		}
		for _, span := range [...]kind.Span{card, secret} {
			if span.Kind != kind.None && span.Start < span.End {
				found = append(found, span)
				done = span.End
				i = max(i, done-1)
			}
		}
	}
	return found
}

func secretSpan(start, end int) kind.Span {
	return kind.Span{Start: start, End: end, Kind: kind.Secret}
}

// skipWhile returns the index of the first byte from i on that does not match.
func skipWhile(text []byte, i int, match func(byte) bool) int {
	for i < len(text) && match(text[i]) {
		i++
	}
	return i
}

// skipBackWhile returns the start of the matching bytes that text[from:end] ends with.
func skipBackWhile(text []byte, from, end int, match func(byte) bool) int {
	for end > from && match(text[end-1]) {
		end--
	}
	return end
}

func isBlank(b byte) bool { return isOneOf(b, " \t\r\n") }

func isOneOf(b byte, set string) bool { return strings.IndexByte(set, b) >= 0 }
