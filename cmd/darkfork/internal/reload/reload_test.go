//go:build unix

package reload

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/pflag"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/darkfork/darkfork/cmd/internal/config"
)

// A fixture watches darkfork.yaml in a new working folder, on a fake clock.
type fixture struct {
	t *testing.T
	*Reloader
	hangups chan os.Signal

	mu      sync.Mutex
	log     strings.Builder
	applied []string // of each config that was applied, the share and the contents of test.tls.ca
}

func run(t *testing.T, text string, test func(*fixture)) {
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, hangups: make(chan os.Signal, 1)}
		f.write("darkfork.yaml", text)
		f.write("ca.pem", "first")
		f.write("key", "first")
		f.Reloader = New(config.File{Name: "darkfork.yaml", Text: []byte(text)}, Options{
			Location: "darkfork.yaml", Scope: config.ProxyScope, Hangups: f.hangups, Parse: parse, Prepare: f.prepare,
			Logger: slog.New(slog.NewTextHandler(f, nil)),
		})
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		f.must(f.Start(ctx, noop.Meter{}))
		time.Sleep(fileInterval / 10) // so that no edit comes at the instant of a read
		test(f)
	})
}

func parse(file config.File) (Parsed, error) {
	var c config.Config
	ignored, err := c.Apply(file, new(pflag.FlagSet), config.ProxyScope)
	return Parsed{Config: &c, FileAlone: &c, Ignored: ignored}, err
}

func (f *fixture) prepare(c *config.Config) (Prepared, error) {
	var ca []byte
	var err error
	if c.Test.TLS.CA != "" {
		ca, err = os.ReadFile(c.Test.TLS.CA)
	}
	return Prepared{Apply: func() error {
		if c.Share == "most" {
			return errors.New("share: most is not a share")
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.applied = append(f.applied, strings.TrimSpace(c.Share+" "+string(ca)))
		return nil
	}}, err
}

func (f *fixture) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.Write(line)
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) write(name, text string) { f.must(os.WriteFile(name, []byte(text), 0o600)) }

// expect lets the promised five seconds pass, and checks what was applied since the last call.
func (f *fixture) expect(stale bool, applied ...string) {
	f.t.Helper()
	f.expectAfter(5*time.Second, stale, applied...)
}

func (f *fixture) expectAfter(wait time.Duration, stale bool, applied ...string) {
	f.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Equal(f.applied, applied) || f.metrics.stale() != stale {
		f.t.Fatalf("applied %q and stale is %v, want %q and %v:\n%s", f.applied, f.metrics.stale(), applied, stale, &f.log)
	}
	f.applied = nil
}

func (f *fixture) expectLog(times int, text string) {
	f.t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if got := strings.Count(f.log.String(), text); got != times {
		f.t.Errorf("%q is logged %d times, want %d:\n%s", text, got, times, &f.log)
	}
}

func TestEveryWayToChangeAFileIsSeen(t *testing.T) {
	run(t, "share: 1%", func(f *fixture) {
		f.expect(false)
		f.write("darkfork.yaml", "share: 2%")
		f.expect(false, "2%")

		f.write("new", "share: 3%")
		f.must(os.Rename("new", "darkfork.yaml"))
		f.expect(false, "3%")

		f.must(os.Remove("darkfork.yaml"))
		f.expectAfter(9*time.Second, true)
		f.expectLog(1, "cannot read the config")

		// As Kubernetes mounts a ConfigMap, and then updates it.
		f.must(os.Symlink("..data/darkfork.yaml", "darkfork.yaml"))
		for _, share := range []string{"4%", "5%"} {
			f.must(os.Mkdir(share, 0o700))
			f.write(share+"/darkfork.yaml", "share: "+share)
			f.must(errors.Join(os.Symlink(share, "..data_tmp"), os.Rename("..data_tmp", "..data")))
			f.expect(false, share)
		}
		f.expectLog(4, "changed=share\n")
	})
}

func TestAPipeInTheFilesPlaceIsNotOpened(t *testing.T) {
	run(t, "share: 1%", func(f *fixture) {
		f.must(errors.Join(os.Remove("darkfork.yaml"), syscall.Mkfifo("darkfork.yaml", 0o600)))
		f.expect(true)
		f.expectLog(1, "no longer a regular file")
	})
}

func TestAFileThatIsBeingWrittenIsNotApplied(t *testing.T) {
	run(t, "share: 0%", func(f *fixture) {
		text := ""
		for i := range 10 { // each part is valid, and would turn the share to 100%
			f.write("darkfork.yaml", text)
			text += fmt.Sprintf("# line %d\n", i)
			if i == 0 {
				text += "baggage: true\n"
			}
			f.expectAfter(settleTime*8/10, false)
		}
		f.write("darkfork.yaml", text+"share: 1%")
		f.expect(false, "1%")
	})
}

func TestABadConfigIsLoggedOnceAndIgnored(t *testing.T) {
	for text, cause := range map[string]string{
		"":                          "is empty",
		"# only the heading\n":      "is empty",
		"share: 2%\nshar: 0%":       "line 2: unknown key",
		"share: [":                  "this is not YAML",
		"share: most":               "most is not a share",
		"test: {tls: {ca: absent}}": "open absent",
	} {
		run(t, "share: 1%", func(f *fixture) {
			f.write("darkfork.yaml", text)
			f.expectAfter(time.Minute, true)
			f.expectLog(1, cause)
			f.write("darkfork.yaml", "share: 1%")
			f.expect(false)
			if got := f.metrics.counts[rejected].Load(); got != 1 {
				f.t.Errorf("%q is counted %d times", text, got)
			}
		})
	}
}

func TestSIGHUPReloadsAtOnce(t *testing.T) {
	run(t, "", func(f *fixture) {
		f.hangups <- syscall.SIGHUP // a file that was empty at the start is still good
		f.expectAfter(2*hangupSettleTime, false)
		f.expectLog(1, `changed=""`)
		f.write("darkfork.yaml", "share: 2%")
		f.hangups <- syscall.SIGHUP
		f.expectAfter(2*hangupSettleTime, false, "2%")
	})
}

func TestCertificatesAreRenewedWhateverBecomesOfTheConfig(t *testing.T) {
	run(t, "test: {tls: {ca: ca.pem}}", func(f *fixture) {
		f.write("ca.pem", "second")
		f.expect(false, "second")
		f.expectLog(1, "changed=test.tls.ca\n")

		f.write("darkfork.yaml", "share: 1%\ntest: {tls: {ca: late.pem}}")
		f.expect(true)
		f.write("ca.pem", "third")
		f.expect(true, "third")
		f.write("late.pem", "fourth")
		f.expect(false, "1% fourth")

		f.must(os.Remove("darkfork.yaml"))
		f.write("late.pem", "fifth")
		f.expect(true, "1% fifth")
	})
}

func TestAChangeThatNeedsARestartIsNamedUntilItIsUndone(t *testing.T) {
	const start = "redact: {key_file: key}\n"
	run(t, start, func(f *fixture) {
		f.write("darkfork.yaml", start+"share: 1%\nlisten: secret")
		f.expect(true, "1%")
		f.write("key", "secret")
		f.expect(true)
		f.expectLog(1, "keys=listen\n")
		f.expectLog(1, "keys=listen,redact.key_file\n")
		f.expectLog(0, "secret")

		f.write("darkfork.yaml", start+"share: 1%")
		f.write("key", "first")
		f.expect(false)
	})
}
