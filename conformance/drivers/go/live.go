package main

import (
	"context"
	"log"
	"sync"

	"go.dagstack.dev/config"
)

// journal is a list that callbacks add to while the driver reads it.
type journal[T any] struct {
	mutex   sync.Mutex
	entries []T
}

func (j *journal[T]) add(entry T) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.entries = append(j.entries, entry)
}

func (j *journal[T]) all() []T {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return append([]T{}, j.entries...)
}

func (j *journal[T]) take() []T {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	taken := append([]T{}, j.entries...)
	j.entries = nil
	return taken
}

type subscriber struct {
	*config.Subscription
	events journal[object]
}

func (d *driver) subscriber(name string) *subscriber {
	found, _ := d.subscribers.Load(name)
	return found.(*subscriber)
}

// live handles the requests that change the configuration or follow it, and passes on the rest.
func (d *driver) live(req request) (result any, err error) {
	switch req.Op {
	case "reload":
		err = d.config.Reload(context.Background())
	case "close":
		err = d.config.Close()
	case "set":
		err = d.config.Set(req.path(), decodeRaw(req.Value))
	case "unset":
		err = d.config.Unset(req.path())
	case "reset":
		err = d.config.Reset(req.path())
	case "override":
		d.restores[req.Name], err = d.config.Override(decodeRaw(req.Value).(config.Tree))
	case "restore":
		err = d.restores[req.Name]()
	case "on_change", "on_section_change":
		return d.subscribe(req)
	case "unsubscribe":
		d.subscriber(req.Name).Unsubscribe()
	case "events":
		result = d.subscriber(req.Name).events.all()
	case "status":
		result = encodeStatus(d.config.Status())
	case "revisions":
		result = encodeRevisions(d.config.Status())
	case "fingerprint":
		result = d.config.Fingerprint()
	case "metrics":
		result = d.config.Metrics()
	case "change_source":
		d.custom[req.ID].change(req)
	case "source_calls":
		result = d.custom[req.ID].calls()
	default:
		return d.secretRequest(req)
	}
	return result, err
}

// subscribe works on a copy of the driver, so that a late callback cannot reach the next load.
func (d driver) subscribe(req request) (any, error) {
	s := new(subscriber)
	registered := make(chan struct{})
	defer close(registered)
	hear := func(event object) {
		<-registered
		if req.Then != nil {
			if _, err := d.live(*req.Then); err != nil {
				log.Print(err)
			}
		}
		s.events.add(event)
		if req.Fail == true {
			panic("a failure that was asked for")
		}
	}
	if req.Op == "on_change" {
		s.Subscription = d.config.OnChange(req.path(), func(e config.ChangeEvent) { hear(encodeEvent(e)) })
	} else {
		s.Subscription = d.config.OnSectionChange(req.path(), req.schema().target(), func(old, new any) {
			hear(object{"old": encode(old), "new": encode(new)})
		})
	}
	d.subscribers.Store(req.Name, s)
	return object{"path": s.Path, "active": s.Active, "inactive_reason": orNull(s.InactiveReason)}, s.Err()
}

func encodeEvent(e config.ChangeEvent) object {
	return object{
		"path": e.Path, "old_value": encode(e.OldValue), "new_value": encode(e.NewValue), "source_id": e.SourceID,
		"added": e.Added, "removed": e.Removed,
		"change_id": e.ChangeID, "timestamp": seconds(e.TimestampUnixNano), "printed": printed([]any{e, &e}),
	}
}

func encodeStatus(statuses []config.SourceStatus) []object {
	records := make([]object, len(statuses))
	for i, s := range statuses {
		var reason any
		if s.LastError != nil {
			reason = s.LastError.(*config.Error).Reason
		}
		records[i] = object{
			"source_id": s.SourceID, "watched": s.Watched, "healthy": s.Healthy,
			"accepted_at": seconds(s.AcceptedAt.UnixNano()), "last_error": reason,
		}
	}
	return records
}

func encodeRevisions(statuses []config.SourceStatus) []any {
	revisions := make([]any, len(statuses))
	for i, s := range statuses {
		if s.Revision != "" {
			revisions[i] = s.Revision
		}
	}
	return revisions
}

func seconds(nanos int64) float64 { return float64(nanos) / 1e9 }
