// Package redisstore keeps minted values in Redis or Valkey, where several sidecars share them.
//
// The server sees only keyed hashes, encrypted values and the times of claims. Every command names
// one key and is in Redis 6.0, so that a cluster's proxy takes it too.
package redisstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/darkfork/darkfork/proxy/internal/translate"
)

const maxConnections = 16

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
	client *redis.Client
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
	client := redis.NewClient(&redis.Options{
		Addr: at.address, Username: at.user, Password: at.password, DB: at.database, Dialer: dialer(o.Dial, at.tls),
		PoolSize: maxConnections, MaxActiveConns: maxConnections, PipelinePoolSize: -1,
		// Each call's context bounds it. The one retry is for a connection that the server has closed.
		ContextTimeoutEnabled: true, DialTimeout: callTimeout, DialerRetries: 1, MaxRetries: 1, MinRetryBackoff: -1,
		// These leave out the parts of the handshake that older servers and proxies lack.
		Protocol: 2, DisableIdentity: true, MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
	return &Store{client: client, keys: keys, health: newHealth(at, cmp.Or(o.Logger, slog.Default())), ttl: o.TTL}, nil
}

// dialer adds TLS to dial, since go-redis leaves that to a dialer that it is given.
func dialer(dial func(context.Context, string) (net.Conn, error), config *tls.Config) func(context.Context, string, string) (net.Conn, error) {
	if dial == nil {
		dial = func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		conn, err := dial(ctx, address)
		if err != nil || config == nil {
			return conn, err
		}
		secure := tls.Client(conn, config)
		if err := secure.HandshakeContext(ctx); err != nil {
			_ = conn.Close()
			return nil, fmt.Errorf("TLS handshake: %w", err)
		}
		return secure, nil
	}
}

// Close closes the connections. Later calls fail.
func (s *Store) Close() error { return s.client.Close() }

// Get implements translate.Store. A value that does not decrypt counts as absent.
func (s *Store) Get(ctx context.Context, keys []string) ([]string, error) {
	names, replies := make([]string, len(keys)), make([]*redis.StringCmd, len(keys))
	err := s.call(ctx, len(keys), func(p redis.Pipeliner) {
		for i, key := range keys {
			names[i] = s.keys.name(entryKey, key)
			replies[i] = p.Get(ctx, names[i])
			p.PExpire(ctx, names[i], s.ttl) // GETEX needs Redis 6.2
		}
	})
	if err != nil {
		return nil, err
	}
	values := make([]string, len(keys))
	for i, reply := range replies {
		values[i] = s.keys.decrypt(names[i], reply.Val())
	}
	return values, nil
}

// Put implements translate.Store.
func (s *Store) Put(ctx context.Context, entries []translate.Entry) error {
	return s.call(ctx, len(entries), func(p redis.Pipeliner) {
		for _, e := range entries {
			if name := s.keys.name(entryKey, e.Key); e.Value == "" {
				p.Del(ctx, name)
			} else {
				p.Set(ctx, name, s.keys.encrypt(name, e.Value), s.ttl)
			}
		}
	})
}

// call sends the commands that queue adds for so many keys, in one round trip.
func (s *Store) call(ctx context.Context, keys int, queue func(redis.Pipeliner)) error {
	if keys == 0 {
		return nil
	}
	return s.health.guard(ctx, callTimeout+time.Duration(keys)*timePerKey, func(ctx context.Context) error {
		pipeline := s.client.Pipeline()
		queue(pipeline)
		commands, err := pipeline.Exec(ctx)
		if !errors.Is(err, redis.Nil) {
			return err
		}
		for _, command := range commands { // Exec gives only the first error, which was an absent key
			if err := command.Err(); err != nil && !errors.Is(err, redis.Nil) {
				return err
			}
		}
		return nil
	})
}
