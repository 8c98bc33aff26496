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

// maxLogLine is enough for a request of 64 KiB in which every byte is escaped.
const maxLogLine = 256 << 10

var (
	statusAndSize = regexp.MustCompile(`^\s+(?:\d{3}|-)\s+(?:\d+|-)`)
	// An optional virtual host comes before the three usual fields. Its last label
	// starts with a letter, which distinguishes it from a forwarded IP address.
	virtualHost = regexp.MustCompile(`^((?:[\w-]+\.)*[A-Za-z][\w-]*(?::\d+)?) \S+ \S+ \S+ $`)
)

func readLog(r io.Reader, emit func(Entry) bool) error {
	in := bufio.NewReaderSize(r, maxLogLine)
	for number := 1; ; number++ {
		raw, err := in.ReadSlice('\n')
		line := strings.TrimSpace(string(raw))
		long := errors.Is(err, bufio.ErrBufferFull)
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
			e.Line = number
			if !emit(e) {
				return errStopped
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
	}
}

// A logLine is a line of the common or combined format, split as `before[time] "request"
// status size after`.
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
		// A single quoted field is a custom addition to the common format, not a
		// Referer.
		if len(quoted) == 2 && quoted[i] != "-" && quoted[i] != "" {
			header.Set(name, quoted[i])
		}
	}
	if host := virtualHost.FindStringSubmatch(line.before); host != nil {
		header.Set("Host", host[1])
	}
	e := fromRequestLine(line.request, header)
	e.BodyUnknown = e.Problem == ""
	return e
}

// unquote reads up to a closing quote, and decodes the escapes of Apache and nginx.
// Unlike strconv.Unquote, it keeps a backslash that starts no escape.
func unquote(text string) (field, rest string, closed bool) {
	var out []byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '"' {
			return string(out), text[i+1:], true
		}
		if c == '\\' && i+1 < len(text) {
			if at := strings.IndexByte(`"\bfnrtv`, text[i+1]); at >= 0 {
				c = "\"\\\b\f\n\r\t\v"[at]
				i++
			} else if text[i+1] == 'x' && i+3 < len(text) {
				if code, err := strconv.ParseUint(text[i+2:i+4], 16, 8); err == nil {
					c = byte(code)
					i += 3
				}
			}
		}
		out = append(out, c)
	}
	return "", "", false
}
