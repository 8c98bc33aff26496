package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/pflag"

	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/internal/files"
)

// A proxy keeps its admin port whatever becomes of its config: broken, deleted, out of reach in S3,
// or edited to name another port. The health check must go on finding that port, or a container
// that serves would be killed. So the proxy tells it on a socket that is named after the config.

// adminSocket returns the name of that socket, or "" if there is none. It is one of Linux's abstract
// sockets, which need no writable folder and end with their process.
func adminSocket(flags *pflag.FlagSet) string {
	location := config.Location(flags)
	if location == "" || flags.Changed("admin") || runtime.GOOS != "linux" {
		return ""
	}
	if path, err := filepath.Abs(location); err == nil && !files.InS3(location) {
		location = path
	}
	return fmt.Sprintf("@darkfork-admin-%x", sha256.Sum256([]byte(location)))
}

// announceAdmin tells address to each health check that asks, until stop is called.
func (a *app) announceAdmin(flags *pflag.FlagSet, address net.Addr) (stop func()) {
	name := adminSocket(flags)
	if name == "" {
		return func() {}
	}
	listener, err := net.Listen("unix", name)
	if err != nil {
		a.logger.Warn("darkfork health cannot ask this proxy for its admin port: give it --admin", "error", err)
		return func() {}
	}
	go func() {
		for {
			conn, err := listener.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil: // such as a lack of file descriptors, which passes
				time.Sleep(100 * time.Millisecond)
			default:
				fmt.Fprint(conn, address)
				conn.Close()
			}
		}
	}()
	return func() { listener.Close() }
}

// findAdmin returns the address of the proxy's admin port. It reads the config only if neither a
// flag, a variable nor a proxy that runs with that config gives the address.
func (a *app) findAdmin(ctx context.Context, flags *pflag.FlagSet) (string, error) {
	if flags.Changed("admin") {
		return a.config.Admin, nil
	}
	if name := adminSocket(flags); name != "" {
		if conn, err := new(net.Dialer).DialContext(ctx, "unix", name); err == nil {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			address, err := io.ReadAll(io.LimitReader(conn, 256))
			if err != nil {
				return "", errors.New("the proxy did not tell its admin port in time")
			}
			return string(address), nil
		}
	}
	file, err := config.Read(ctx, config.Location(flags))
	if err == nil {
		_, err = a.config.Apply(file, flags, config.HealthScope)
	}
	return a.config.Admin, err
}
