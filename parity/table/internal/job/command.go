// Package job runs a pipeline's commands, and picks the jobs that fit a budget.
package job

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	stopGrace     = 5 * time.Second // between asking a command to stop and killing it
	maxLine       = 64 << 10        // a longer line of a log is read as several
	maxErrorLines = 5
)

// A Command is one leg of a job.
type Command struct {
	Script  string
	Env     []string // beside this process's own
	Output  string   // the folder that it writes to. Its log is beside it, with .log added
	Timeout time.Duration
	IsError func(line string) bool
}

// An Outcome is how one attempt went. Its lines are not redacted.
type Outcome struct {
	Took       time.Duration
	Death      string // empty if the command exited with 0
	LastLine   string
	Errors     int
	ErrorLines []string // the first few
}

// Run makes one attempt, in a cleared output folder. It leaves no process of the command's
// group behind, which could write into the next attempt's output. A death is no error.
func (c Command) Run(ctx context.Context) (o Outcome, err error) {
	if err := errors.Join(os.RemoveAll(c.Output), os.Mkdir(c.Output, 0o700)); err != nil {
		return o, err
	}
	log, err := os.Create(c.Output + ".log")
	if err != nil {
		return o, err
	}
	defer log.Close()
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	cmd := exec.CommandContext(limited, "sh", "-c", c.Script)
	cmd.Env = append(append(os.Environ(), c.Env...), "DARKFORK_JOB_OUTPUT="+c.Output)
	// Through a pipe, since a command that opens /dev/stderr would empty a file.
	said, says, err := os.Pipe()
	if err != nil {
		return o, err
	}
	defer said.Close()
	cmd.Stdout, cmd.Stderr = says, says
	cmd.WaitDelay = stopGrace
	kill := inGroup(cmd)
	started := time.Now()
	if err := errors.Join(cmd.Start(), says.Close()); err != nil {
		return o, err
	}
	scanned := make(chan error)
	go func() {
		err := c.scan(io.TeeReader(said, log), &o)
		said.Close() // a command must not wait on a pipe that nobody reads
		scanned <- err
	}()
	err = cmd.Wait()
	o.Took = time.Since(started)
	kill()
	defer time.AfterFunc(stopGrace, func() { said.Close() }).Stop() // a daemon may have left the group, and kept the pipe
	if err := <-scanned; err != nil {
		return o, fmt.Errorf("cannot keep the log: %w", err)
	}
	switch {
	case ctx.Err() != nil:
		return o, ctx.Err()
	case err != nil && limited.Err() != nil:
		o.Death = fmt.Sprintf("no end within %s", c.Timeout)
	case err != nil:
		o.Death = err.Error()
	}
	return o, nil
}

func (c Command) scan(log io.Reader, o *Outcome) error {
	for in := bufio.NewReaderSize(log, maxLine); ; {
		text, _, err := in.ReadLine()
		if errors.Is(err, io.EOF) || errors.Is(err, os.ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		for line := range strings.SplitSeq(string(text), "\r") { // as a progress bar ends its lines
			if strings.TrimSpace(line) != "" {
				o.LastLine = line
			}
			if c.IsError(line) {
				o.Errors++
				if o.Errors <= maxErrorLines {
					o.ErrorLines = append(o.ErrorLines, line)
				}
			}
		}
	}
}
