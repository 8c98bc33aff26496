package canary

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
)

// dnsPrefix marks a URL that stands for every address of its host name.
const dnsPrefix = "dns+"

// normalizeAddresses checks the URLs under a config key, and returns them sorted, with no
// duplicates and no trailing slashes.
func normalizeAddresses(key string, given []string) ([]string, error) {
	example := "http://10.0.0.7:" + cmp.Or(map[string]string{"proxies": "9901", "orchestrator": "9910"}[key], "8000")
	if len(given) == 0 {
		return nil, fmt.Errorf("%s: give one URL or more, such as %s", key, example)
	}
	var addresses []string
	for _, text := range given {
		switch u, err := url.Parse(text); {
		case strings.Contains(text, "@"):
			return nil, fmt.Errorf("%s: a URL holds credentials, which would stand in verdicts and logs: remove them", key)
		case err != nil || u.Hostname() == "" || !slices.Contains([]string{"http", "https", dnsPrefix + "http"}, u.Scheme) || strings.ContainsAny(text, "?#"):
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
		plain, isName := strings.CutPrefix(address, dnsPrefix)
		if !isName {
			all = append(all, address)
			continue
		}
		u, _ := url.Parse(plain) // normalizeAddresses has checked it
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
