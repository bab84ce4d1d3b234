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

func contextError(ctx context.Context, stopped func(error) *Error) *Error {
	if ctx == nil {
		return invalidArgument("the context is nil")
	} else if err := ctx.Err(); err != nil {
		return stopped(err)
	}
	return nil
}

// interruptible gives up on step when the call's context ends. A native call or a read of a stalled
// mount cannot be cancelled, so step is then left to finish on its own goroutine.
func interruptible[T any](c *call, step func() T) (none T, _ *Error) {
	if !c.isInterruptible() {
		return step(), nil
	} else if err := contextError(c.ctx, c.stopped); err != nil {
		return none, err
	}
	var result T
	hasReturned, done := false, make(chan any, 1)
	go func() {
		defer func() { done <- recover() }()
		result, hasReturned = step(), true
	}()
	select {
	case panicked := <-done:
		if panicked != nil {
			panic(panicked)
		} else if !hasReturned {
			runtime.Goexit() // as step did, perhaps in t.Fatal
		}
		return result, contextError(c.ctx, c.stopped)
	case <-c.ctx.Done():
		return none, c.stopped(c.ctx.Err())
	}
}
