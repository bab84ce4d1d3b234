package config

import (
	"strings"
	"sync/atomic"

	"go.dagstack.dev/config/internal/native"
)

// Set overrides the value at path, above every source, until [Config.Reset]. The value is anything
// that a [Source] may give. If the key is frozen, or a subscribed section would be invalid, nothing
// changes and the error is [ReasonReloadRejected].
func (c *Config) Set(path string, value any) error { return c.editOne(edit{native.Set, path, value}) }

// Unset hides the key at path, whatever the sources say, until [Config.Reset].
func (c *Config) Unset(path string) error { return c.editOne(edit{op: native.Unset, path: path}) }

// Reset withdraws each [Config.Set] and [Config.Unset] at or under path.
func (c *Config) Reset(path string) error { return c.editOne(edit{op: native.Reset, path: path}) }

// Override sets several paths in one change. It is meant for tests. The function that it gives
// puts back what the overlay held at those paths; once that has succeeded, it does nothing.
func (c *Config) Override(values map[string]any) (restore func() error, _ error) {
	var edits []edit
	for _, path := range sortedKeys(values) {
		edits = append(edits, edit{native.Set, path, values[path]})
	}
	undo, err := c.edit(edits...)
	if err != nil {
		return nil, err
	}
	var pending atomic.Pointer[native.Object]
	pending.Store(undo)
	return func() error {
		if pending.Swap(nil) == nil {
			return nil
		}
		_, err := c.owner.call(native.Call{Op: native.ApplyEdits, Other: undo})
		if err != nil {
			pending.Store(undo)
		}
		return err.orNil()
	}, nil
}

type edit struct {
	op    native.Op
	path  string
	value any
}

func (c *Config) editOne(one edit) error {
	undo, err := c.edit(one)
	if err != nil {
		return err
	}
	undo.Free()
	return nil
}

// edit applies the edits as one change, and gives those that undo it.
func (c *Config) edit(edits ...edit) (undo *native.Object, _ *Error) {
	list := native.Call{Op: native.NewEdits}.Run().Object
	defer list.Free()
	for _, one := range edits {
		if err := one.addTo(list); err != nil {
			return nil, err
		}
	}
	reply, err := c.owner.call(native.Call{Op: native.ApplyEdits, Other: list})
	return reply.Object, err
}

func (e edit) addTo(list *native.Object) *Error {
	call := native.Call{Op: e.op, Subject: list, Args: native.Args{}.Text(e.path)}
	if e.op == native.Set {
		tree, err := encodeTree(e.value)
		if err != nil {
			// The encoder knows only the place within the value.
			if e.path != "" && err.Path != "" && !strings.HasPrefix(err.Path, "[") {
				err.Path = "." + err.Path
			}
			err.Path = e.path + err.Path
			return err
		}
		defer tree.Free()
		call.Other = tree
	}
	_, err := run(call)
	return err
}
