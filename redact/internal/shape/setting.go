package shape

import (
	"bytes"

	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/body/kind"
)

// findSetting returns the secret after text[equals] in a connection string of key=value pairs:
// ADO.NET's, ODBC's, JDBC's, Azure's or libpq's. It leaves out those that are read whole as a
// labelled value or a form's field, as Password=hunter2 is. For those, a span with no kind says
// how far it has read.
func findSetting(text []byte, equals int, inURL bool) kind.Span {
	var buffer [32]byte
	keyEnd := skipBackWhile(text, 0, equals, isBlank)
	keyStart := skipBackWhile(text, max(0, keyEnd-len(buffer)), keyEnd, ascii.IsLetter)
	key := appendLower(buffer[:0], text[keyStart:keyEnd])
	if !isSecretKey(key) {
		return kind.Span{}
	}
	before := byteAt(text, keyStart-1)
	// These are not read as labels: a key after a semicolon in a URL, and AccountKey.
	unlabelled := inURL && before == ';' || string(key) == "accountkey"

	start := skipWhile(text, equals+1, func(b byte) bool { return b == ' ' })
	if end := closerIndex(text, start); end >= 0 {
		value := text[start+1 : end]
		switch opener := text[start]; {
		case opener == '{' && byteAt(text, skipWhile(text, start+1, isBlank)) != '"' && (unlabelled || bytes.ContainsAny(value, ",;&=(")): // not JSON
			return secretSpan(start, end+1)
		case opener != '{' && (unlabelled || bytes.Contains(value, []byte{opener, opener})):
			return secretSpan(start+1, end)
		}
		return kind.Span{}
	}
	end := settingEnd(text, start, unlabelled)
	inList := before == ';' || byteAt(text, end) == ';' || before == ' ' && (end == len(text) || text[end] == ' ')
	if unlabelled || inList && bytes.ContainsAny(text[start:end], ",&") {
		return secretSpan(start, end)
	}
	return kind.Span{End: end}
}

func isSecretKey(key []byte) bool {
	switch string(key) {
	case "pwd", "passwd", "accountkey", "accesskey", "sharedaccesskey":
		return true
	}
	return bytes.HasSuffix(key, []byte("password")) || bytes.HasSuffix(key, []byte("secret"))
}

// closerIndex returns the index of the quote or brace that closes text[start], or -1. One that is
// doubled, or a quote after a backslash, is part of the value.
func closerIndex(text []byte, start int) int {
	const maxLen = 256
	closer := byteAt(text, start)
	if closer == '{' {
		closer = '}'
	} else if closer != '"' && closer != '\'' {
		return -1
	}
	for i := start + 1; i < min(len(text), start+maxLen) && text[i] != '\n'; i++ {
		switch b := text[i]; {
		case b == closer && byteAt(text, i+1) == closer, b == '\\' && closer != '}':
			i++
		case b == closer:
			return i
		}
	}
	return -1
}

// settingEnd returns where an unquoted value ends: at a semicolon, before the next key, or where
// the text around the connection string goes on. With oneWord, the last value ends at a space.
func settingEnd(text []byte, start int, oneWord bool) int {
	const maxPhraseLen = 64
	end := start
	for ; end < len(text) && !isOneOf(text[end], ";\"\r\n") && !startsNextKey(text[end:]); end++ {
		next := byteAt(text, end+1)
		if text[end] == ',' && next <= ' ' || text[end] == ' ' && next == '(' {
			break
		}
		if oneWord && text[end] == ' ' && bytes.IndexByte(text[end:min(len(text), end+maxPhraseLen)], ';') < 0 {
			break
		}
	}
	return skipBackWhile(text, start, end, isBlank)
}

// startsNextKey reports whether text starts with a separator, a name and an equals sign.
func startsNextKey(text []byte) bool {
	if !isOneOf(text[0], " ,;&?") {
		return false
	}
	end := skipWhile(text, 1, isNameByte)
	return end > 1 && byteAt(text, end) == '='
}

func isNameByte(b byte) bool { return isBase64(b) || b == '.' }
