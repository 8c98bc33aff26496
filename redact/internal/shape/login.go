package shape

import (
	"bytes"

	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/body/kind"
)

// A hostForm is what follows an at sign. The later forms are surer signs of a connection string.
type hostForm uint8

const (
	notHost     hostForm = iota // 1.2.3, v4, latest, sha256:…
	bareHost                    // db
	serviceHost                 // db:5432, db/shop, /shop, (DESCRIPTION=…
	networkHost                 // tcp(db:3306)
)

// findLogin returns the password of user:password@host or Oracle's user/password@host, or the user
// and password of a URL. Its first at sign is text[sign], and it starts at or after from. It is
// fragile if it has punctuation at which a text is split.
func findLogin(text []byte, from, sign int) (span kind.Span, fragile bool) {
	if byteAt(text, sign-1) == '"' { // Oracle's scott/"pass word"@db
		open := from + bytes.LastIndexByte(text[from:max(from, sign-1)], '"')
		if open > from && text[open-1] == '/' && isAlnum(byteAt(text, open-2)) && hostAt(text, sign+1) != notHost {
			return secretSpan(open+1, sign-1), true
		}
	}
	from = skipBackWhile(text, from, sign, isLoginByte)
	if !bytes.ContainsAny(text[from:sign], ":/") {
		return span, false
	}
	var start, end int
	splitters := `/:=&+{[<`
	if i := bytes.LastIndex(text[from:sign], []byte("://")); i >= 0 {
		start = from + i + len("://")
		end = userInfoEnd(text, text[from:from+i], start, sign)
		splitters = `/?#<>\`
		if bytes.Contains(text[from:start], []byte("=")) { // the URL is a form's value
			splitters += "&"
		}
	} else if last, host := lastSign(text, sign, true); host != notHost {
		start, end = passwordStart(text, from, sign, host), last
	}
	if end <= start {
		return span, false
	}
	fragile = bytes.ContainsAny(text[start:end], splitters)
	// The end of a password and a host with dots are hidden as an email address.
	if email := findEmail(text, end, end+1); email.Kind != kind.None {
		end = email.Start
	}
	if end <= start {
		return span, false
	}
	return secretSpan(start, end), fragile
}

func isLoginByte(b byte) bool { return b > ' ' && b != '"' }

// userInfoEnd returns the at sign that ends the user and password at text[start], or 0 if the URL
// has none. The password may hold what it should have escaped.
func userInfoEnd(text, scheme []byte, start, sign int) int {
	user, password, ok := bytes.Cut(text[start:sign], []byte(":"))
	if !ok || bytes.ContainsAny(user, "/?#[;") {
		return 0
	}
	// The path of a web address often has an at sign, and that of a database does not.
	isWeb := false
	for _, name := range [...]string{"http", "https", "ws", "wss"} {
		isWeb = isWeb || bytes.EqualFold(scheme[skipBackWhile(scheme, 0, len(scheme), ascii.IsLetter):], []byte(name))
	}
	end, host := lastSign(text, sign, !isWeb)
	digits := skipWhile(password, 0, ascii.IsDigit)
	mayBePort := digits <= len("65535") && isOneOf(byteAt(password, digits), "/?#;,")
	if host == notHost || mayBePort && (isWeb || host == bareHost || bytes.Contains(password, []byte("="))) {
		return 0
	}
	return end
}

// lastSign returns the at sign before the host, given the first one. With anyPunctuation, the rest
// of a password may look like a path or a list, if a port or a path follows the host.
func lastSign(text []byte, first int, anyPunctuation bool) (sign int, host hostForm) {
	const maxSigns = 4 // in a password
	sign, host = first, hostAt(text, first+1)
	next := first
	for range maxSigns {
		next = skipWhile(text, next+1, func(b byte) bool { return b != '@' && isLoginByte(b) })
		if host == networkHost || byteAt(text, next) != '@' {
			break
		}
		switch between, form := text[sign:next], hostAt(text, next+1); {
		case form == networkHost,
			form != notHost && !bytes.ContainsAny(between, "/?#,;=<>|"),
			form == serviceHost && anyPunctuation && !bytes.Contains(between, []byte("=")) && !bytes.Contains(between, []byte("://")):
			sign, host = next, form
		}
	}
	return sign, host
}

func hostAt(text []byte, start int) hostForm {
	end := skipWhile(text, start, isNameByte)
	name, next := bytes.TrimRight(text[start:end], "."), byteAt(text, end)
	switch string(name) {
	case "":
		if isOneOf(next, "/([") {
			return serviceHost
		}
		return notHost
	case "tcp", "tcp4", "tcp6", "unix", "cloudsql":
		if next == '(' {
			return networkHost
		}
	case "sha1", "sha256", "sha384", "sha512", "latest", "next", "main", "master", "HEAD":
		if next != ':' || name[0] == 's' {
			return notHost
		}
	}
	const minCommitLen = 7
	isVersion := ascii.IsDigit(name[0]) && bytes.Count(name, []byte(".")) != 3 && !ascii.IsLetter(name[len(name)-1]) ||
		name[0] == 'v' && ascii.IsDigit(byteAt(name, 1))
	switch {
	case next == ':' && ascii.IsDigit(byteAt(text, end+1)) && (ascii.IsLetter(name[0]) || !isVersion), next == '/' && !isVersion:
		return serviceHost
	case isVersion, len(name) >= minCommitLen && skipWhile(name, 0, ascii.IsHex) == len(name):
		return notHost
	}
	return bareHost
}

// passwordStart returns where the password starts in text[from:sign], or len(text) if that is no
// user and password.
func passwordStart(text []byte, from, sign int, host hostForm) int {
	if host == networkHost {
		if i := bytes.IndexByte(text[from:sign], ':'); i >= 0 {
			return from + i + 1
		}
		return len(text)
	}
	item := from // the last item of a list
	for i := from; i < sign; i++ {
		if startsNextKey(text[i:sign]) {
			from = i + 1
		}
		if from > i || isOneOf(text[i], ",;<>|") {
			item = i + 1
		}
	}
	start := afterUser(text, item, sign)
	if start > sign && host == serviceHost {
		start = afterUser(text, from, sign)
	}
	if start > sign || host == serviceHost {
		return start
	}
	email := findEmail(text, sign, sign+1)
	isLabel := email.Kind != kind.None && isOneOf(byteAt(text, email.Start-1), "=:/([{'") // to:user=m@example.com
	_, isTime := ascii.CutLayout(text[max(start, sign-len("0:00")):sign], "0:00")
	if isLabel || isTime {
		return len(text)
	}
	return start
}

// afterUser returns the index after the first user: or user/ in text[from:sign], or len(text).
func afterUser(text []byte, from, sign int) int {
	const driver = "jdbc:oracle:" // then thin: or oci:
	if i := bytes.Index(text[from:sign], []byte(driver)); i >= 0 {
		from = skipWhile(text, from+i+len(driver), isAlnum) + 1
	}
	var buffer [8]byte
	for i := from; i < sign; i++ {
		if text[i] != ':' && text[i] != '/' {
			continue
		}
		start := skipBackWhile(text, from, i, isNameByte)
		user := text[start:i]
		if len(user) == 0 || ascii.IsDigit(user[0]) && skipWhile(text[:sign], i+1, ascii.IsDigit) > i+1 { // 10:30, 1/2
			continue
		}
		if text[i] == '/' && (isOneOf(byteAt(text, start-1), "/@") || bytes.Contains(user, []byte("."))) { // a path or a package
			continue
		}
		switch string(appendLower(buffer[:0], user[:min(len(user), len(buffer))])) {
		case "mailto", "email", "from", "to", "cc", "sip", "sips", "xmpp", "acct":
			return len(text)
		}
		return i + 1
	}
	return len(text)
}
