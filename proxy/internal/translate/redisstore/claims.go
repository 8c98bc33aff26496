package redisstore

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/darkfork/darkfork/proxy/internal/translate"
)

// The claims on a key are a sorted set. A member is "ARRIVED ID", and its score is when it ends.
// Both times are in microseconds, by the sidecars' clocks.
const (
	// maxClaims bounds a set. Past it, the claims that end soonest are dropped.
	maxClaims = 4096
	// setLinger is how long a set outlasts its newest claim, since an older one may have a longer TTL.
	setLinger = 10 * time.Minute
	// firstClaims is how many of a set are read first. Those that end soonest are nearly always the
	// earliest, so the legs in a long line do not each read all of it.
	firstClaims = 16
)

// Claim implements translate.SharedStore.
func (s *Store) Claim(ctx context.Context, c translate.Claim) error {
	now, member := time.Now(), s.member(c)
	commands := make([]command, 0, 4*len(c.Keys))
	for _, key := range c.Keys {
		name := s.keys.name(claimKey, key)
		commands = append(commands,
			command{"ZADD", name, micros(now.Add(c.TTL)), member},
			command{"PEXPIRE", name, (c.TTL + setLinger).Milliseconds()},
			command{"ZREMRANGEBYSCORE", name, "-inf", micros(now)},
			command{"ZREMRANGEBYRANK", name, 0, -maxClaims - 1})
	}
	_, err := s.call(ctx, commands)
	return err
}

// Release implements translate.SharedStore.
func (s *Store) Release(ctx context.Context, c translate.Claim) error {
	member, commands := s.member(c), make([]command, len(c.Keys))
	for i, key := range c.Keys {
		commands[i] = command{"ZREM", s.keys.name(claimKey, key), member}
	}
	_, err := s.call(ctx, commands)
	return err
}

// IsClaimed implements translate.SharedStore.
func (s *Store) IsClaimed(ctx context.Context, keys []string, before time.Time) (bool, error) {
	found, long, err := s.findClaim(ctx, keys, before, firstClaims)
	if !found && err == nil {
		found, _, err = s.findClaim(ctx, long, before, maxClaims)
	}
	return found, err
}

// findClaim reads up to limit live claims on each key. If none arrived before that time, it returns
// the keys that may have more.
func (s *Store) findClaim(ctx context.Context, keys []string, before time.Time, limit int) (found bool, long []string, err error) {
	afterNow, commands := "("+micros(time.Now()), make([]command, len(keys))
	for i, key := range keys {
		commands[i] = command{"ZRANGEBYSCORE", s.keys.name(claimKey, key), afterNow, "+inf", "LIMIT", 0, limit}
	}
	replies, err := s.call(ctx, commands)
	if err != nil {
		return false, nil, err
	}
	for i, reply := range replies {
		members, err := redis.Strings(reply, nil)
		if err != nil {
			return false, nil, err
		}
		for _, member := range members {
			text, _, _ := strings.Cut(member, " ")
			if arrived, err := strconv.ParseInt(text, 10, 64); err == nil && arrived < before.UnixMicro() {
				return true, nil, nil
			}
		}
		if len(members) == limit {
			long = append(long, keys[i])
		}
	}
	return false, long, nil
}

func (s *Store) member(c translate.Claim) string {
	return micros(c.Arrived) + " " + s.keys.hash(claimID, c.ID)
}

func micros(t time.Time) string { return strconv.FormatInt(t.UnixMicro(), 10) }
