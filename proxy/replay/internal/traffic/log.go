package traffic

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// maxLogLine has room for 64 KiB of request with every byte escaped.
const maxLogLine = 256 << 10

var (
	statusAndSize = regexp.MustCompile(`^\s+(?:\d{3}|-)\s+(?:\d+|-)`)
	// A virtual host stands before the three usual fields. Its last label starts
	// with a letter, which tells it from a forwarded address.
	virtualHost = regexp.MustCompile(`^((?:[\w-]+\.)*[A-Za-z][\w-]*(?::\d+)?) \S+ \S+ \S+ $`)
)

func readLog(r io.Reader, emit func(Entry) bool) error {
	in := bufio.NewReaderSize(r, maxLogLine)
	for number := 1; ; number++ {
		raw, err := in.ReadSlice('\n')
		line, long := strings.TrimSpace(string(raw)), errors.Is(err, bufio.ErrBufferFull)
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = in.ReadSlice('\n')
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if long || line != "" {
			e := Entry{Problem: "the line is over 256 KiB"}
			if !long {
				e = logEntry(line)
			}
			if e.Line = number; !emit(e) {
				return errStopped
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
	}
}

// A logLine is what both formats share: `before[time] "request" status size after`.
type logLine struct{ before, request, after string }

func splitLogLine(line string) (logLine, bool) {
	front, rest, _ := strings.Cut(line, `] "`)
	bracket := strings.LastIndexByte(front, '[')
	request, rest, closed := unquote(rest)
	numbers := statusAndSize.FindString(rest)
	if bracket < 0 || !closed || numbers == "" {
		return logLine{}, false
	}
	return logLine{front[:bracket], request, rest[len(numbers):]}, true
}

func logEntry(text string) Entry {
	line, ok := splitLogLine(text)
	if !ok {
		return Entry{Problem: "the line is not in the common or combined log format"}
	}
	if _, again := splitLogLine(line.after); again {
		return Entry{Problem: "the line holds more than one request; a line break is missing"}
	}
	var quoted []string
	for rest := line.after; len(quoted) < 2 && strings.HasPrefix(rest, ` "`); {
		var field string
		if field, rest, ok = unquote(rest[2:]); !ok {
			return Entry{Problem: "the line is cut short"}
		}
		quoted = append(quoted, field)
	}
	header := http.Header{}
	for i, name := range []string{"Referer", "User-Agent"} {
		// One quoted field alone is some addition to the common format.
		if len(quoted) == 2 && quoted[i] != "-" && quoted[i] != "" {
			header.Set(name, quoted[i])
		}
	}
	if host := virtualHost.FindStringSubmatch(line.before); host != nil {
		header.Set("Host", host[1])
	}
	e := fromRequestLine(line.request, header)
	e.NoBody = e.Problem == ""
	return e
}

// unquote reads up to a closing quote, and undoes the escapes of Apache and nginx.
// Unlike strconv's, it keeps a backslash that starts no escape.
func unquote(text string) (field, rest string, closed bool) {
	var out []byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '"' {
			return string(out), text[i+1:], true
		}
		if c == '\\' && i+1 < len(text) {
			if at := strings.IndexByte(`"\bfnrtv`, text[i+1]); at >= 0 {
				c, i = "\"\\\b\f\n\r\t\v"[at], i+1
			} else if text[i+1] == 'x' && i+3 < len(text) {
				if code, err := strconv.ParseUint(text[i+2:i+4], 16, 8); err == nil {
					c, i = byte(code), i+3
				}
			}
		}
		out = append(out, c)
	}
	return "", "", false
}
