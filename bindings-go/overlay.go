package config

import "sync/atomic"

// Set overrides the value at path, above every source, until [Config.Reset]. The value is anything
// that a [Source] may give. If the key is frozen, or a subscribed section would be invalid, nothing
// changes and the error is [ReasonReloadRejected].
func (c *Config) Set(path string, value any) error { return c.owner.change("set", path, value) }

// Unset hides the key at path, whatever the sources say, until [Config.Reset].
func (c *Config) Unset(path string) error { return c.owner.change("unset", path) }

// Reset withdraws each [Config.Set] and [Config.Unset] at or under path.
func (c *Config) Reset(path string) error { return c.owner.change("reset", path) }

// Override sets several paths in one change. It is meant for tests. The function that it gives
// puts back what the overlay held at those paths; once that has succeeded, it does nothing.
func (c *Config) Override(values map[string]any) (restore func() error, _ error) {
	var settings []any
	for _, path := range sortedKeys(values) {
		settings = append(settings, path, values[path])
	}
	reply, err := c.owner.run("override", settings...)
	if err != nil {
		return nil, err
	}
	undo := reply.Object()
	var isRestored atomic.Bool
	return func() error {
		if isRestored.Swap(true) {
			return nil
		}
		err := c.owner.change("restore", undo)
		isRestored.Store(err == nil)
		return err
	}, nil
}
