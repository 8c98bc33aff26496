package redisstore

import (
	"strings"
	"testing"
)

func TestURLs(t *testing.T) {
	for text, want := range map[string]location{
		"redis://cache": {address: "cache:6379", prefix: "darkfork"},
		"valkey://qa:p%2Fw@[::1]:7000/3?prefix=orders": {address: "[::1]:7000", user: "qa", password: "p/w", database: 3, prefix: "orders"},
	} {
		if got, err := parseURL(text); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"rediss://cache", "valkeys://cache/"} {
		if got := must(parseURL(text)); got.tls == nil || got.tls.ServerName != "cache" {
			t.Errorf("%s does not verify the host", text)
		}
	}
}

func TestABadURLIsExplainedAndNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"127.0.0.1:6379":                     "redis://127.0.0.1:6379",
		"http://:hunter@cache":               "needs redis://",
		"redis://:hunter@":                   "a host",
		"redis://:hunter@cache:99999":        "port",
		"redis://qa:hunter%@cache":           "percent-encode",
		"redis://qa:12#hunter@cache":         "percent-encode",
		"redis://qa:12/hunter@cache":         "database",
		"redis://qa:12?hunter@cache":         "only prefix and ca",
		"redis://:hunter@cache?ca=ca.pem":    "rediss://",
		"rediss://:hunter@cache?ca=none.pem": "no such file",
		"rediss://:hunter@cache?ca=url.go":   "no PEM",
	} {
		if _, err := parseURL(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: want %q and no password, got: %v", text, want, err)
		}
	}
}
