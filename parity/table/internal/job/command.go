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
	Script    string
	Env       []string // added to this process's environment
	Output    string   // the folder that it writes to. Its log is Output + ".log"
	Timeout   time.Duration
	IsError   func(line string) bool
	IsIgnored func(line string) bool // asked only of error lines
}

// An Outcome is the result of one attempt. Its lines are not redacted.
type Outcome struct {
	Duration   time.Duration
	Death      string // why the command died, or empty if it exited with 0
	LastLine   string
	Errors     int
	ErrorLines []string // the first few
	Ignored    int      // error lines that are not counted in Errors
}

// Run makes one attempt, in an emptied output folder. It then kills the command's process group, so that no
// leftover process can write into the next attempt's output. A command that dies is reported in the Outcome, and
// not as an error.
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
	// The output goes through a pipe, because a command that opens /dev/stderr would truncate a file.
	pipeReader, pipeWriter, err := os.Pipe()
	if err != nil {
		return o, err
	}
	defer pipeReader.Close()
	cmd.Stdout, cmd.Stderr = pipeWriter, pipeWriter
	cmd.WaitDelay = stopGrace
	kill := setProcessGroup(cmd)
	started := time.Now()
	if err := errors.Join(cmd.Start(), pipeWriter.Close()); err != nil {
		return o, err
	}
	scanned := make(chan error)
	go func() {
		err := c.scan(io.TeeReader(pipeReader, log), &o)
		pipeReader.Close() // so that the command does not block on a pipe that nobody reads
		scanned <- err
	}()
	err = cmd.Wait()
	o.Duration = time.Since(started)
	kill()
	// A daemon may have left the process group and still hold the pipe open, so limit the wait for EOF.
	defer time.AfterFunc(stopGrace, func() { pipeReader.Close() }).Stop()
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
		for line := range strings.SplitSeq(string(text), "\r") { // a progress bar ends its lines with CR
			if strings.TrimSpace(line) != "" {
				o.LastLine = line
			}
			switch {
			case !c.IsError(line):
			case c.IsIgnored(line):
				o.Ignored++
			default:
				o.Errors++
				if o.Errors <= maxErrorLines {
					o.ErrorLines = append(o.ErrorLines, line)
				}
			}
		}
	}
}
