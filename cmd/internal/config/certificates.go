package config

import (
	"bytes"
	"crypto/tls"
	"os"
	"slices"
)

// Certificates remembers the TLS files that a long-running command has loaded, so that a file
// which is missing or half renewed does not keep an edit to something else from applying. A nil
// one remembers nothing.
type Certificates struct {
	loaded map[any]*tls.Config // by the ClientTLS or ServerTLS that names the files
	// Err is the last error for which earlier contents stood in.
	Err error
}

// load returns the result of read, or else what that last gave for the same settings. If nothing
// has changed, it returns the same pointer, by which a leg keeps its connections.
func (c *Certificates) load(settings any, files []string, read func() (*tls.Config, error)) (*tls.Config, error) {
	if c == nil {
		return read()
	}
	before := c.loaded[settings]
	if before != nil && slices.ContainsFunc(files, IsIrregular) {
		return before, nil
	}
	now, err := read()
	switch {
	case err != nil && before == nil:
		return nil, err
	case err != nil:
		c.Err = err
		return before, nil //nolint:nilerr // the caller finds it in c.Err
	case before != nil && sameCertificates(before, now):
		return before, nil
	}
	if c.loaded == nil {
		c.loaded = map[any]*tls.Config{}
	}
	c.loaded[settings] = now
	return now, nil
}

func sameCertificates(a, b *tls.Config) bool {
	sameChain := func(a, b tls.Certificate) bool { return slices.EqualFunc(a.Certificate, b.Certificate, bytes.Equal) }
	return a.RootCAs.Equal(b.RootCAs) && a.ClientCAs.Equal(b.ClientCAs) && slices.EqualFunc(a.Certificates, b.Certificates, sameChain)
}

// IsIrregular reports whether path is a pipe or the like, which gives its contents only once, and
// may block whoever opens it.
func IsIrregular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}
