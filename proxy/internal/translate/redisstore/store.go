// Package redisstore keeps minted values in Redis or Valkey, where several sidecars share them.
//
// The server sees only keyed hashes, encrypted values and the times of claims. Every command names
// one key and is in Redis 6.0, so that a cluster's proxy takes it too.
//
// The client is redigo, since go-redis adds 10 MB to the program and has one logger for all its users.
package redisstore

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/darkfork/darkfork/proxy/internal/translate"
)

// Options configure a Store. URL, Key and TTL are required.
type Options struct {
	// URL is redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for TLS. valkey:// and
	// valkeys:// mean the same. In its query, prefix starts the name of every key, and ca names the
	// certificate file of a private CA.
	URL string
	// Key is the secret from which names and ciphers are derived. Stores with other keys share nothing.
	Key []byte
	// TTL is how long an entry is kept after its last use.
	TTL time.Duration
	// Dial makes a TCP connection. Nil means a plain net.Dialer.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Logger is told when the server fails, and when it is back. Nil means slog.Default.
	Logger *slog.Logger
}

// A Store is a translate.SharedStore. Its errors hold no key, value or password.
type Store struct {
	pool   *pool
	keys   *keyring
	health *health
	ttl    time.Duration
}

var _ translate.SharedStore = (*Store)(nil)

// Open checks the options and returns a Store. It connects to nothing yet.
func Open(o Options) (*Store, error) {
	if o.TTL < time.Millisecond {
		return nil, errors.New("the time to live is under a millisecond")
	}
	at, err := parseURL(o.URL)
	if err != nil {
		return nil, err
	}
	keys, err := newKeyring(o.Key, at.prefix)
	if err != nil {
		return nil, err
	}
	if o.Dial == nil {
		o.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	return &Store{pool: newPool(at, o.Dial), keys: keys, health: newHealth(at, cmp.Or(o.Logger, slog.Default())), ttl: o.TTL}, nil
}

// Close closes the connections. Later calls fail.
func (s *Store) Close() error {
	s.pool.cancel()
	return nil
}

// Get implements translate.Store. A value that does not decrypt counts as absent.
func (s *Store) Get(ctx context.Context, keys []string) ([]string, error) {
	names, commands := make([]string, len(keys)), make([]command, 0, 2*len(keys))
	for i, key := range keys {
		names[i] = s.keys.name(entryKey, key)
		commands = append(commands, command{"GET", names[i]}, command{"PEXPIRE", names[i], s.ttl.Milliseconds()}) // GETEX needs Redis 6.2
	}
	replies, err := s.call(ctx, commands)
	if err != nil {
		return nil, err
	}
	values := make([]string, len(keys))
	for i, name := range names {
		stored, _ := redis.Bytes(replies[2*i], nil) // nil if it is absent
		values[i] = s.keys.decrypt(name, stored)
	}
	return values, nil
}

// Put implements translate.Store.
func (s *Store) Put(ctx context.Context, entries []translate.Entry) error {
	commands := make([]command, len(entries))
	for i, e := range entries {
		name := s.keys.name(entryKey, e.Key)
		commands[i] = command{"SET", name, s.keys.encrypt(name, e.Value), "PX", s.ttl.Milliseconds()}
	}
	_, err := s.call(ctx, commands)
	return err
}

// call sends the commands in one round trip, within the bounds that health sets.
func (s *Store) call(ctx context.Context, commands []command) (replies []any, err error) {
	if len(commands) == 0 {
		return nil, nil
	}
	err = s.health.guard(ctx, callTimeout+time.Duration(len(commands))*timePerCommand, func(ctx context.Context) (err error) {
		replies, err = s.pool.do(ctx, commands)
		return err
	})
	return replies, err
}
