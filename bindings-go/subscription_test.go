package config_test

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync/atomic"
	"testing"

	"go.dagstack.dev/config"
)

var errOddSize = errors.New("the size is odd")

type evenPool struct {
	Size     int
	Password string
	Hosts    []string
	Tags     map[string]string
}

func (p evenPool) Validate() error {
	if p.Size < 0 {
		panic("refused " + p.Password)
	} else if p.Size%2 != 0 {
		return errOddSize
	}
	return nil
}

func TestEventsHoldRealValuesAndPrintMaskedOnes(t *testing.T) {
	cfg := openFile(t, "db: {password: hunter2}")
	events := follow(cfg.Config, "db")
	save(t, cfg.path, "db: {password: hunter22}")
	e := receive(t, events)
	equal(t, []any{e.Path, e.OldValue, e.NewValue, e.SourceID, e.ChangeID},
		[]any{"db.password", "hunter2", "hunter22", "yaml:" + cfg.path, "2"})

	log := new(logBook)
	for _, thing := range []any{e, &e, []config.ChangeEvent{e}, config.ChangeEvent{NewValue: "hunter2"}} {
		fmt.Fprintf(log, "%v %+v %#v %s", thing, thing, thing, thing)
		slog.New(slog.NewJSONHandler(log, nil)).Info("changed", "event", thing)
	}
	equal(t, log.count("hunter2"), 0)
	equal(t, log.count(config.MaskedPlaceholder), 40)
}

func TestEventsTellAbsentFromNull(t *testing.T) {
	cfg := openFile(t, "a: 1")
	events := follow(cfg.Config, "b")
	check(t, errors.Join(cfg.Set("b", nil), cfg.Unset("b")))
	added, removed := receive(t, events), receive(t, events)
	equal(t, []bool{added.Added, added.Removed, removed.Added, removed.Removed}, []bool{true, false, false, true})
}

func TestSectionsStartFromTheTargetsDefaults(t *testing.T) {
	cfg := openFile(t, "pool: {size: 4, hosts: [a, b], tags: {x: '1', y: '2'}}")
	target, changes := evenPool{Size: 8}, make(chan []any, 1)
	check(t, cfg.OnSectionChange("pool", &target, func(old, new any) { changes <- []any{old, new} }).Err())
	equal(t, target, evenPool{Size: 8})
	target.Size = 1
	save(t, cfg.path, "pool: {hosts: [a], tags: {x: '1'}}")
	equal(t, receive(t, changes), []any{
		&evenPool{4, "", []string{"a", "b"}, map[string]string{"x": "1", "y": "2"}},
		&evenPool{8, "", []string{"a"}, map[string]string{"x": "1"}},
	})
}

func TestARefusedSubscriptionRegistersNothing(t *testing.T) {
	cfg := openFile(t, "pool: {size: 3}")
	s := cfg.OnSectionChange("pool", new(evenPool), ignore)
	equal(t, []any{s.Active, s.InactiveReason, s.Path}, []any{false, "validation_failed", "pool"})
	fails(t, s.Err(), config.ReasonValidationFailed, "pool")
	equal(t, errors.Is(s.Err(), errOddSize), true)
	s.Unsubscribe()
	check(t, cfg.Set("pool.size", 5))
	equal(t, cfg.Status()[0].Watched, false)

	fails(t, cfg.OnSectionChange("absent", new(evenPool), ignore).Err(), config.ReasonMissing, "absent")
	fails(t, cfg.OnSectionChange("pool", evenPool{}, ignore).Err(), config.ReasonValidationFailed, "", "pointer")
	fails(t, cfg.OnSectionChange("pool", new(evenPool), nil).Err(), config.ReasonValidationFailed, "", "nil")
	fails(t, cfg.OnChange("pool", nil).Err(), config.ReasonValidationFailed, "", "nil")
	fails(t, cfg.OnChange("a[", func(config.ChangeEvent) {}).Err(), config.ReasonParseError, "a[")
}

func TestARejectionWrapsItsCause(t *testing.T) {
	cfg := openFile(t, "pool: {size: 2, password: hunter2}", config.WithWatch(false))
	s := cfg.OnSectionChange("pool", new(evenPool), ignore)
	equal(t, []any{s.Active, s.InactiveReason, s.Err()}, []any{false, "subscription_without_watch", nil})
	equal(t, cfg.log.count("level=WARN msg=\"subscription_without_watch"), 1)

	err := cfg.Set("pool.size", 3)
	fails(t, fails(t, err, config.ReasonReloadRejected, "pool").Wrapped, config.ReasonValidationFailed, "pool")
	equal(t, errors.Is(err, errOddSize), true)
	fails(t, errors.Unwrap(cfg.Unset("pool")), config.ReasonMissing, "pool")

	err = cfg.Set("pool.size", -2)
	fails(t, err, config.ReasonReloadRejected, "pool", "panicked: refused")
	hides(t, err, "hunter2")

	save(t, cfg.path, "pool:\n  size: many")
	equal(t, fails(t, cfg.Reload(ctx), config.ReasonReloadRejected, "pool.size").Line, 2)
	equal(t, fails(t, cfg.Status()[0].LastError, config.ReasonValidationFailed, "pool.size").Line, 2)
	equal(t, cfg.Version(), uint64(1))
}

func TestAtMostOneCallStartsAfterUnsubscribe(t *testing.T) {
	cfg := openFile(t, "n: 0")
	var repeated, changes atomic.Int64
	done := make(chan error, 1)
	var stop atomic.Bool
	go func() {
		var err error
		for err == nil && !stop.Load() {
			err = cfg.Set("n", changes.Add(1))
			runtime.Gosched()
		}
		done <- err
	}()
	for rounds := 0; rounds < 200 || changes.Load() < 10_000; rounds++ {
		var ended, late atomic.Bool
		heard := make(chan bool, 1)
		s := cfg.OnChange("n", func(config.ChangeEvent) {
			if ended.Load() && late.Swap(true) {
				repeated.Add(1)
			}
			select {
			case heard <- true:
			default:
			}
		})
		receive(t, heard)
		s.Unsubscribe()
		ended.Store(true)
	}
	stop.Store(true)
	check(t, receive(t, done))
	equal(t, repeated.Load(), int64(0))
}

func TestACallbackMayCallBackIn(t *testing.T) {
	cfg := openFile(t, "a: 0")
	self, done := make(chan *config.Subscription, 1), make(chan []any, 1)
	self <- cfg.OnChange("a", func(config.ChangeEvent) {
		echoes := follow(cfg.Config, "b")
		err := errors.Join(cfg.Set("b", must(cfg.Get("a"))), cfg.Reload(ctx))
		echo := <-echoes
		(<-self).Unsubscribe()
		done <- []any{echo.NewValue, errors.Join(err, cfg.Close())}
	})
	save(t, cfg.path, "a: 1")
	equal(t, receive(t, done), []any{1, nil})
}

func TestAFailingCallbackIsLoggedAndGoesOn(t *testing.T) {
	cfg := openFile(t, "db: {password: hunter0}")
	heard := make(chan any, 3)
	cfg.OnChange("db", func(e config.ChangeEvent) {
		heard <- e.NewValue
		switch e.NewValue {
		case "hunter1":
			panic(fmt.Errorf("refused %v for %v", e.NewValue, e.OldValue))
		case "hunter2":
			runtime.Goexit()
		}
	})
	type login struct{ Password string }
	cfg.OnSectionChange("db", new(login), func(old, new any) { panic(fmt.Sprint("refused ", old, new)) })
	passwords := []any{"hunter1", "hunter2", "hunter3"}
	for _, password := range passwords {
		check(t, cfg.Set("db.password", password))
	}
	equal(t, []any{receive(t, heard), receive(t, heard), receive(t, heard)}, passwords)
	eventually(t, "each panic is logged", func() bool { return cfg.log.count("callback panicked: refused") == 4 })
	equal(t, cfg.log.count("hunter"), 0)
}

func TestASlowCallbackHoldsUpOnlyItself(t *testing.T) {
	cfg := openFile(t, "n: 0")
	slow := make(chan any)
	cfg.OnChange("n", func(e config.ChangeEvent) { slow <- e.NewValue })
	events := follow(cfg.Config, "n")
	for n := 1; n <= 3; n++ {
		save(t, cfg.path, fmt.Sprint("n: ", n))
		equal(t, receive(t, events).NewValue, n)
		check(t, cfg.Reload(ctx))
	}
	equal(t, []any{receive(t, slow), receive(t, slow), receive(t, slow)}, []any{1, 2, 3})
}

func TestSubscriptionsForTestDoubles(t *testing.T) {
	calls := 0
	active := config.NewSubscription("a", func() { calls++ })
	inactive := config.NewInactiveSubscription("a", "why")
	for _, s := range []*config.Subscription{active, active, inactive, config.NewSubscription("a", nil), nil} {
		s.Unsubscribe()
		check(t, s.Err())
	}
	equal(t, []any{calls, active.Active, inactive.Active, inactive.InactiveReason}, []any{1, true, false, "why"})
}
