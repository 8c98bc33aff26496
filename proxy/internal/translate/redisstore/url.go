package redisstore

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// A location is what a store's URL says.
type location struct {
	address, user, password string
	database                int
	prefix                  string
	tls                     *tls.Config // nil for plain TCP
}

var schemeHasTLS = map[string]bool{"redis": false, "rediss": true, "valkey": false, "valkeys": true}

// parseURL quotes no part of the URL in its errors, since a password that was not escaped could be in
// any. redis.DialURL does quote them.
func parseURL(text string) (location, error) {
	u, err := url.Parse(text)
	if err != nil || u.Fragment != "" {
		return location{}, errors.New("it is not a URL: write one such as redis://127.0.0.1:6379, and percent-encode any password")
	}
	hasTLS, known := schemeHasTLS[u.Scheme]
	if !known || u.Hostname() == "" {
		return location{}, errors.New("it needs redis://, rediss://, valkey:// or valkeys:// and a host, as in redis://127.0.0.1:6379")
	}
	port := cmp.Or(u.Port(), "6379")
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return location{}, errors.New("its port must be from 1 to 65535")
	}
	database, err := strconv.ParseUint(cmp.Or(strings.Trim(u.Path, "/"), "0"), 10, 31)
	if err != nil {
		return location{}, errors.New("its path must be the number of a database, as in redis://127.0.0.1:6379/2")
	}
	query, err := url.ParseQuery(u.RawQuery)
	prefix, ca := cmp.Or(query.Get("prefix"), "darkfork"), query.Get("ca")
	query.Del("prefix")
	query.Del("ca")
	if err != nil || len(query) > 0 {
		return location{}, errors.New("its query takes only prefix and ca, as in redis://127.0.0.1:6379?prefix=orders")
	}

	at := location{address: net.JoinHostPort(u.Hostname(), port), user: u.User.Username(), database: int(database), prefix: prefix}
	at.password, _ = u.User.Password()
	if hasTLS {
		at.tls, err = clientTLS(u.Hostname(), ca)
	} else if ca != "" {
		err = errors.New("ca is for TLS: write rediss://, or leave it out")
	}
	return at, err
}

func clientTLS(host, caFile string) (*tls.Config, error) {
	config := &tls.Config{ServerName: host}
	if caFile == "" {
		return config, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("ca: %w", err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("ca: %s holds no PEM certificate", caFile)
	}
	return config, nil
}
