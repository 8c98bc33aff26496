//go:build unix

package openfiles

import (
	"context"
	"errors"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestSpareConnectionsLeaveRoomAndGiveWay(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0") // it accepts nothing, so only the dials take descriptors
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	address, start, g := listener.Addr().String(), time.Now(), NewGuard(64)

	var spare []net.Conn
	for len(spare) < 64 {
		conn, err := g.DialSpare(t.Context(), address)
		if errors.Is(err, ErrNoRoom) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		spare = append(spare, conn)
	}
	if len(spare) == 0 || len(spare) > 48 || g.ReclaimedSince(start) {
		t.Fatalf("%d spare connections were made", len(spare))
	}

	dials := 0
	for ; !g.ReclaimedSince(start) && dials < 64; dials++ {
		conn, err := g.Dial(t.Context(), address)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
	}
	if dials != 9 {
		t.Fatalf("the spare connections gave way at dial %d, want at the first past the margin of 8", dials)
	}
	for _, conn := range spare {
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
			t.Errorf("a spare connection ended with %v", err)
		}
	}
}

func TestADialThatFindsNoDescriptorWaitsForTheSpareOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, free := NewGuard(1024), make(chan struct{}, 1) // one descriptor in all
		free <- struct{}{}
		g.Connect = func(context.Context, *net.Dialer, string, string) (net.Conn, error) {
			select {
			case <-free:
				conn, other := net.Pipe()
				go func() { _, _ = other.Read(make([]byte, 1)); free <- struct{}{} }()
				return conn, nil
			default:
				return nil, &net.OpError{Op: "dial", Err: os.NewSyscallError("socket", syscall.EMFILE)}
			}
		}
		if _, err := g.DialSpare(t.Context(), "test"); err != nil {
			t.Fatal(err)
		}
		conn, err := g.Dial(t.Context(), "prod")
		if err != nil {
			t.Fatal(err)
		}
		if _, err := g.Dial(t.Context(), "prod"); !errors.Is(err, syscall.EMFILE) {
			t.Errorf("with nothing left to reclaim, got %v", err)
		}

		conn.Close()
		synctest.Wait()
		if _, err := g.DialSpare(t.Context(), "test"); !errors.Is(err, ErrNoRoom) {
			t.Errorf("during the pause, got %v", err)
		}
		time.Sleep(pause)
		conn, err = g.DialSpare(t.Context(), "test")
		if err != nil {
			t.Fatalf("after the pause, got %v", err)
		}
		conn.Close()
	})
}
