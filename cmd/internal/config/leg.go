package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/darkfork/darkfork/internal/placeholder"
	"github.com/darkfork/darkfork/proxy"
)

// A Leg configures the upstream service of one leg. The config file may give just its URL.
type Leg struct {
	URL         string            `yaml:"url"`
	Headers     map[string]string `yaml:"headers"`
	TLS         ClientTLS         `yaml:"tls"`
	HTTP1Only   bool              `yaml:"http1_only"`
	IdleTimeout time.Duration     `yaml:"idle_timeout"`
	MaxAge      time.Duration     `yaml:"max_age"`
}

// ShorthandKey names the key whose value may stand for the whole leg.
func (Leg) ShorthandKey() string { return "url" }

// ClientTLS names the PEM files for connecting to a service.
type ClientTLS struct {
	CA         string `yaml:"ca" config:"file"`
	Cert       string `yaml:"cert" config:"file"`
	Key        string `yaml:"key" config:"file"`
	ServerName string `yaml:"server_name"`
}

// ServerTLS names the PEM files for the traffic port.
type ServerTLS struct {
	Cert     string `yaml:"cert" config:"file"`
	Key      string `yaml:"key" config:"file"`
	ClientCA string `yaml:"client_ca" config:"file"`
}

// Upstream loads the leg's TLS files and expands {{env.NAME}} in its headers. Errors start with
// name.
func (l Leg) Upstream(name string, certs *Certificates) (proxy.Upstream, error) {
	u := proxy.Upstream{URL: l.URL, HTTP1Only: l.HTTP1Only, IdleTimeout: l.IdleTimeout, MaxAge: l.MaxAge, Headers: map[string]string{}}
	var err error
	for header, value := range l.Headers {
		u.Headers[header], err = placeholder.FillEnv(value)
		if err != nil {
			return u, fmt.Errorf("%s.headers: %s %w", name, header, err)
		}
	}
	u.TLS, err = certs.load(l.TLS, []string{l.TLS.CA, l.TLS.Cert, l.TLS.Key}, func() (*tls.Config, error) { return l.TLS.read(name) })
	return u, err
}

func (t ClientTLS) read(leg string) (*tls.Config, error) {
	c := &tls.Config{ServerName: t.ServerName}
	var err error
	c.Certificates, err = loadKeyPair(t.Cert, t.Key)
	if err == nil {
		c.RootCAs, err = loadCA(t.CA)
	}
	if err != nil {
		return nil, fmt.Errorf("%s.tls: %w", leg, err)
	}
	return c, nil
}

// Load returns the TLS config of the port, or nil if it serves plain HTTP.
func (s ServerTLS) Load(certs *Certificates) (*tls.Config, error) {
	if s == (ServerTLS{}) {
		return nil, nil
	}
	return certs.load(s, []string{s.Cert, s.Key, s.ClientCA}, s.read)
}

func (s ServerTLS) read() (*tls.Config, error) {
	var c tls.Config
	var err error
	c.Certificates, err = loadKeyPair(s.Cert, s.Key)
	if err == nil {
		c.ClientCAs, err = loadCA(s.ClientCA)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("tls: %w", err)
	case c.Certificates == nil:
		return nil, errors.New("tls: client_ca needs a cert and a key too: set both")
	case c.ClientCAs != nil:
		c.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return &c, nil
}

func loadKeyPair(cert, key string) ([]tls.Certificate, error) {
	if cert == "" && key == "" {
		return nil, nil
	}
	if cert == "" || key == "" {
		return nil, errors.New("cert and key go together: set both")
	}
	pair, err := tls.LoadX509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("cannot load cert %s with key %s: %w", cert, key, err)
	}
	return []tls.Certificate{pair}, nil
}

func loadCA(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate: give a PEM file", file)
	}
	return pool, nil
}
