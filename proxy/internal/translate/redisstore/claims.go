package redisstore

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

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
	now := time.Now()
	claim := redis.Z{Score: float64(now.Add(c.TTL).UnixMicro()), Member: s.member(c)}
	return s.call(ctx, len(c.Keys), func(p redis.Pipeliner) {
		for _, key := range c.Keys {
			name := s.keys.name(claimKey, key)
			p.ZAdd(ctx, name, claim)
			p.PExpire(ctx, name, c.TTL+setLinger)
			p.ZRemRangeByScore(ctx, name, "-inf", micros(now))
			p.ZRemRangeByRank(ctx, name, 0, -maxClaims-1)
		}
	})
}

// Release implements translate.SharedStore.
func (s *Store) Release(ctx context.Context, c translate.Claim) error {
	member := s.member(c)
	return s.call(ctx, len(c.Keys), func(p redis.Pipeliner) {
		for _, key := range c.Keys {
			p.ZRem(ctx, s.keys.name(claimKey, key), member)
		}
	})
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
	live := &redis.ZRangeBy{Min: "(" + micros(time.Now()), Max: "+inf", Count: int64(limit)}
	replies := make([]*redis.StringSliceCmd, len(keys))
	err = s.call(ctx, len(keys), func(p redis.Pipeliner) {
		for i, key := range keys {
			replies[i] = p.ZRangeByScore(ctx, s.keys.name(claimKey, key), live) //nolint:staticcheck // ZRANGE BYSCORE needs Redis 6.2
		}
	})
	if err != nil {
		return false, nil, err
	}
	for i, reply := range replies {
		for _, member := range reply.Val() {
			text, _, _ := strings.Cut(member, " ")
			if arrived, err := strconv.ParseInt(text, 10, 64); err == nil && arrived < before.UnixMicro() {
				return true, nil, nil
			}
		}
		if len(reply.Val()) == limit {
			long = append(long, keys[i])
		}
	}
	return false, long, nil
}

func (s *Store) member(c translate.Claim) string {
	return micros(c.Arrived) + " " + s.keys.hash(claimID, c.ID)
}

func micros(t time.Time) string { return strconv.FormatInt(t.UnixMicro(), 10) }
