package canary

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	eachOf = "dns+"
	// maxCalls bounds the calls that one experiment has under way.
	maxCalls = 256
)

// checkAddresses returns the URLs sorted, with no repeats and no last slashes.
func checkAddresses(key string, given []string) ([]string, error) {
	const example = "http://10.0.0.7:9901"
	if len(given) == 0 {
		return nil, fmt.Errorf("%s: give one URL or more, such as %s", key, example)
	}
	var addresses []string
	for _, text := range given {
		switch u, err := url.Parse(text); {
		case strings.Contains(text, "@"):
			return nil, fmt.Errorf("%s: a URL holds credentials, which would stand in verdicts and logs: remove them", key)
		case err != nil || u.Hostname() == "" || !slices.Contains([]string{"http", "https", eachOf + "http"}, u.Scheme) || strings.ContainsAny(text, "?#"):
			return nil, fmt.Errorf("%s: %q is not an address: write one such as %s (or https://, dns+http://)", key, text, example)
		default:
			addresses = append(addresses, strings.TrimRight(u.String(), "/"))
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), nil
}

// resolve replaces each dns+http:// URL by one for each address of its name.
func resolve(ctx context.Context, addresses []string) (all []string, err error) {
	for _, address := range addresses {
		plain, isName := strings.CutPrefix(address, eachOf)
		if !isName {
			all = append(all, address)
			continue
		}
		u, _ := url.Parse(plain) // it has been checked
		hosts, err := net.DefaultResolver.LookupHost(ctx, u.Hostname())
		if err != nil {
			return nil, err
		}
		port := u.Port()
		for _, host := range hosts {
			u.Host = strings.TrimSuffix(net.JoinHostPort(host, port), ":")
			all = append(all, u.String())
		}
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

// atOnce calls call for 0 to n-1, and returns each one's error.
func atOnce(n int, call func(i int) error) []error {
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(maxCalls)
	for i := range n {
		group.Go(func() error {
			errs[i] = call(i)
			return nil
		})
	}
	_ = group.Wait()
	return errs
}
