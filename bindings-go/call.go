package config

import (
	"context"
	"errors"
	"sync"

	"go.dagstack.dev/config/internal/native"
)

// call is one command of the core's, from its first step to its reply. The core decides the order of
// everything, and Go only runs each task and reports what came of it.
type call struct {
	host *host
	// ctx is for the user's sources.
	ctx context.Context
	// stopped makes the error for a ctx that ends. If it is nil, the call runs to its end regardless.
	stopped func(error) *Error
	// asksNothing is set if the core will read no variable and validate no section, which saves time.
	asksNothing bool
	// failures has the errors of the user's sources, and causes those of a section's methods. The
	// core sees only their text, so they are put back into its error.
	failures []*Error
	causes   []error
}

// run runs a command that has no tasks and needs no context.
func run(name string, args ...any) (native.Reply, *Error) {
	reply := sendCommand(name, args, true, nil)
	reply.Skip()
	return reply, errorIn(reply)
}

func sendCommand(name string, args []any, mayBlock bool, host native.Host) native.Reply {
	e := encoders.Get().(*encoder)
	e.pending = e.pending.Text(name)
	for _, arg := range args {
		e.argument(arg)
	}
	reply := native.Call(e.pending, e.objects, mayBlock, host)
	// The arguments may have held a secret, and their objects must be free to go.
	clear(e.pending)
	clear(e.objects)
	*e = encoder{pending: e.pending[:0], objects: e.objects[:0], isStreaming: true}
	encoders.Put(e)
	return reply
}

var encoders = sync.Pool{New: func() any { return &encoder{isStreaming: true} }}

// read makes one of the hot calls.
func read(what native.Read, subject, shape *native.Object, path string, number uint64) (native.Reply, *Error) {
	return checked(what.From(subject, shape, path, number))
}

// checked gives the error, if any, of a call that is not a command.
func checked(reply native.Reply) (native.Reply, *Error) {
	if reply.Status == native.Failed {
		reply.Skip() // the empty list of tasks
	}
	return reply, errorIn(reply)
}

// run sees a command to its end. The arguments are copied before it waits for anything.
func (c *call) run(name string, args ...any) (native.Reply, *Error) {
	if c.stopped != nil {
		if err := contextError(c.ctx, c.stopped); err != nil {
			return native.Reply{}, err
		}
	}
	return c.finish(c.send(name, args...))
}

func (c *call) isInterruptible() bool { return c.stopped != nil && c.ctx.Done() != nil }

// send takes one step, and runs the tasks that came up during it.
func (c *call) send(name string, args ...any) native.Reply {
	var host native.Host
	if !c.asksNothing {
		host = c.answer
	}
	reply := sendCommand(name, args, !c.isInterruptible(), host)
	for range reply.Len() {
		task, fields := reply.Record()
		c.perform(task, fields, nil)
	}
	// The step may have seen a change that another goroutine made and has yet to publish.
	c.host.publish(false)
	return reply
}

// finish does what each step asks for. Only waiting is interruptible, and the core applies a change
// in the step after that, so a call that was stopped has changed no configuration.
func (c *call) finish(reply native.Reply) (_ native.Reply, err *Error) {
	for err == nil && (reply.Status == native.Blocked || reply.Status == native.Tasks) {
		step := reply
		job := step.Object()
		if step.Status == native.Blocked {
			reply, err = interruptible(c, func() native.Reply { return c.resume(job) })
		} else if outcomes, stop := interruptible(c, func() []any { return c.performAll(step, job) }); stop == nil {
			reply = c.resume(job, outcomes...)
		} else {
			err = stop
		}
	}
	if err != nil {
		return native.Reply{}, err
	}
	return reply, c.restoreCause(errorIn(reply))
}

func (c *call) resume(job *native.Object, outcomes ...any) native.Reply {
	defer job.Free()
	return c.send("resume", append([]any{job}, outcomes...)...)
}

// restoreCause puts the user's own errors in the place of the core's copies of them.
func (c *call) restoreCause(err *Error) *Error {
	if err == nil {
		return nil
	}
	for _, own := range c.failures {
		if own.Reason == err.Reason && own.Details == err.Details {
			return own.from(err.SourceID)
		}
	}
	if cause, ok := err.Wrapped.(*Error); ok {
		err.Wrapped = c.restoreCause(cause)
	} else if cause := errors.Join(c.causes...); cause != nil && err.Reason == ReasonValidationFailed {
		err.Wrapped = hide(cause, err.Details)
	}
	return err
}
