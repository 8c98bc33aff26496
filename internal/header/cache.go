package header

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// readCacheControl leaves out the directives that another one makes needless.
func readCacheControl(lines []string, _ *Context) Meaning {
	m := make(Meaning, 0, 4)
	for _, line := range lines {
		for s := range Split(line, All(line), ',') {
			name, value := Parameter(line, s)
			m = append(m, directive(strings.ToLower(name.In(line)), value.In(line)))
		}
	}
	m = m.sorted()
	has := func(name, value string) bool {
		return slices.ContainsFunc(m, func(p Part) bool { return p.Name == name && p.Value == value })
	}
	isShared := slices.ContainsFunc(m, func(p Part) bool { return p.Name == "s-maxage" })
	switch {
	case has("no-store", "no-store"):
		return slices.DeleteFunc(m, func(p Part) bool { return p.Name != "no-store" && p.Name != "no-transform" })
	case has("no-cache", "no-cache"), has("max-age", "0") && has("must-revalidate", "must-revalidate") && !isShared:
		m = slices.DeleteFunc(m, func(p Part) bool { return p.Name == "max-age" || p.Name == "must-revalidate" })
		return append(m, directive("no-cache", "")).sorted()
	}
	return m
}

func directive(name, value string) Part {
	p := Part{Name: name, Prefix: ", " + name + "="}
	switch seconds, ok := parseSeconds(value); {
	case value == "":
		p.Prefix, p.Value = ", ", name
	case ok:
		p.Value, p.isDuration, p.seconds = strconv.FormatInt(seconds, 10), true, seconds
	default: // the names of headers, as in private="Set-Cookie"
		p.Value = readNames([]string{value}, nil).String()
	}
	return p
}

// parseSeconds reads a negative number as 0, and a huge one as 68 years, as caches do.
func parseSeconds(text string) (seconds int64, ok bool) {
	if text == "" {
		return 0, false
	}
	seconds, err := strconv.ParseInt(text, 10, 32)
	return max(seconds, 0), err == nil || errors.Is(err, strconv.ErrRange)
}
