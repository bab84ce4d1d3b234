package config

import (
	"context"
	"runtime"
)

func loadStopped(cause error) *Error {
	return &Error{Reason: ReasonSourceUnavailable, Details: "the load was stopped: " + cause.Error(), Wrapped: cause}
}

func changeStopped(cause error) *Error {
	return &Error{Reason: ReasonReloadRejected, Details: "the change was stopped: " + cause.Error(), Wrapped: cause}
}

func requestStopped(cause error) *Error {
	return &Error{Reason: ReasonSecretBackendUnavailable, Details: "the request was stopped: " + cause.Error(), Wrapped: cause}
}

// interruptible gives up on step when ctx ends, with the error that stopped makes. A native call or
// a read of a stalled mount cannot be cancelled, so step is left to finish on its own goroutine, and
// what it made then goes to discard.
func interruptible[T any](ctx context.Context, stopped func(error) *Error, step func() (T, *Error), discard func(T)) (none T, _ *Error) {
	switch {
	case ctx == nil:
		return none, invalidArgument("the context is nil")
	case ctx.Done() == nil:
		return step()
	case ctx.Err() != nil:
		return none, stopped(ctx.Err())
	}
	var (
		result   T
		err      *Error
		returned bool
	)
	// It has no buffer, so that the result is either received or discarded.
	done := make(chan any)
	go func() {
		defer func() {
			if panicked := recover(); ctx.Err() == nil {
				select {
				case done <- panicked:
					return
				case <-ctx.Done():
				}
			}
			if returned && err == nil {
				discard(result)
			}
		}()
		result, err = step()
		returned = true
	}()
	select {
	case panicked := <-done:
		if panicked != nil {
			panic(panicked)
		} else if !returned {
			runtime.Goexit() // as step did, perhaps in t.Fatal
		}
		return result, err
	case <-ctx.Done():
		return none, stopped(ctx.Err())
	}
}
