package shape

import (
	"bytes"

	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
)

// A track of a card's magnetic stripe (ISO/IEC 7813) is two spans. The number is one, so that it
// has the same token as anywhere else. The holder's name, the expiry and the codes are the other.

// findTrack1 matches %B4111111111111111^DOE/JOHN^2512101?, whose first caret is text[caret].
func findTrack1(text []byte, from, caret int) (card, rest kind.Span) {
	const maxNameLen, maxDataLen = 32, 64
	start := skipBackWhile(text, from, caret, func(b byte) bool { return ascii.IsDigit(b) || b == ' ' || b == '*' })
	// After %B the number may be masked or spaced. Some readers leave the %B out.
	marked := bytes.EqualFold(text[max(start-2, 0):start], []byte("%B"))
	if !marked {
		start = skipBackWhile(text, from, caret, ascii.IsDigit)
	}
	if caret-start < minCardDigits || !marked && !isIssuedCard(text[start:caret]) {
		return card, rest
	}
	end := skipWhile(text[:min(len(text), caret+maxNameLen)], caret+1, func(b byte) bool { return b >= ' ' && !isOneOf(b, `^?"`) })
	switch {
	case byteAt(text, end) == '^':
		data := skipWhile(text[:min(len(text), end+maxDataLen)], end+1, func(b byte) bool { return b >= ' ' && !isOneOf(b, `?";`) })
		end = skipWhile(text, end+1, isAlnum)
		if byteAt(text, data) == '?' {
			end = data
		}
	case !marked && !bytes.Contains(text[caret:end], []byte("/")):
		return card, rest
	}
	return kind.Span{Start: start, End: caret, Kind: kind.Card}, secretSpan(caret+1, end)
}

// findTrack2 matches ;4111111111111111=2512101?, whose separator is text[separator]. A chip has
// the same data, with a D for the equals sign and maybe an F as padding.
func findTrack2(text []byte, from, separator int) (card, rest kind.Span) {
	start := skipBackWhile(text, from, separator, ascii.IsDigit)
	if !isIssuedCard(text[start:separator]) || isAlnum(byteAt(text, start-1)) {
		return card, rest
	}
	end := skipWhile(text, separator+1, ascii.IsDigit)
	if end-(separator+1) < len("YYMM") && byteAt(text, start-1) != ';' {
		return card, rest
	}
	if byteAt(text, end) == 'F' {
		end++
	}
	if text[separator] == 'D' && isAlnum(byteAt(text, end)) {
		return card, rest // a hexadecimal id
	}
	return kind.Span{Start: start, End: separator, Kind: kind.Card}, secretSpan(separator+1, end)
}

func isIssuedCard(digits []byte) bool {
	return len(digits) >= minCardDigits && len(digits) <= maxCardDigits && leaf.HasIssuerPrefix(digits) && leaf.PassesLuhn(digits)
}
