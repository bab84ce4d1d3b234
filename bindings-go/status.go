package config

import (
	"time"

	"go.dagstack.dev/config/internal/native"
)

// SourceStatus is the health of one source.
type SourceStatus struct {
	// SourceID names the source.
	SourceID string
	// Watched reports whether its changes are being followed.
	Watched bool
	// Healthy reports whether its latest content is in force.
	Healthy bool
	// AcceptedAt is when its content was last accepted.
	AcceptedAt time.Time
	// LastError is an [*Error] that says why it is not healthy, or nil.
	LastError error
}

// Status gives the health of each source, lowest priority first.
func (c *Config) Status() []SourceStatus {
	reply, err := c.owner.call(native.Call{Op: native.Status})
	if err != nil {
		return nil
	}
	r := &reply.Results
	statuses := make([]SourceStatus, r.Count())
	for i := range statuses {
		statuses[i] = SourceStatus{
			SourceID: r.Text(), Watched: r.Flag(), Healthy: r.Flag(), AcceptedAt: time.Unix(0, int64(r.Count())),
		}
		if r.Flag() {
			statuses[i].LastError = decodeError(r)
		}
	}
	return statuses
}
