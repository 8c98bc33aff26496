package config

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/proxy/replay"
)

// ReplayFlags holds the flags of replay that cannot be bound directly to a config field.
type ReplayFlags struct {
	Requests, Headers, Hosts []string
	Shard                    Shard
}

// Apply overrides the config file with the flags. Requests and hosts replace the file's lists, and
// a header replaces the one with the same name.
func (f ReplayFlags) Apply(o *replay.Options) error {
	o.Shard, o.Shards = f.Shard.index, f.Shard.count
	if len(f.Hosts) > 0 {
		o.Hosts = f.Hosts
	}
	if len(f.Requests) > 0 {
		o.Steps = nil
	}
	for _, request := range f.Requests {
		o.Steps = append(o.Steps, replay.Step{Request: request})
	}
	for _, header := range f.Headers {
		name, value, found := strings.Cut(header, ":")
		if !found {
			return errors.New("--header: write a name, a colon and a value, as in 'Authorization: Bearer {{env.TOKEN}}'")
		}
		name = http.CanonicalHeaderKey(strings.TrimSpace(name))
		if o.Headers == nil {
			o.Headers = map[string]string{}
		}
		maps.DeleteFunc(o.Headers, func(old, _ string) bool { return strings.EqualFold(old, name) })
		o.Headers[name] = strings.TrimSpace(value)
	}
	return nil
}

// A Shard is a flag value of the form 2/8.
type Shard struct{ index, count int }

// Set implements pflag.Value.
func (s *Shard) Set(text string) error {
	index, count, _ := strings.Cut(text, "/")
	var errs [2]error
	s.index, errs[0] = strconv.Atoi(index)
	s.count, errs[1] = strconv.Atoi(count)
	if s.count < 1 {
		return errors.New("not a shard")
	}
	return errors.Join(errs[:]...)
}

// String returns the exact value, in a form that Set accepts.
func (s *Shard) String() string {
	if s.count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.index, s.count)
}

// Type implements pflag.Value.
func (*Shard) Type() string { return "shard" }
