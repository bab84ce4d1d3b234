package config_test

import (
	"errors"
	"math"
	"runtime"
	"sync"
	"testing"

	"go.dagstack.dev/config"
)

func TestFlagsKeepADroppedConfigWatching(t *testing.T) {
	path := writeFile(t, "app.yaml", "flags: {f: {default: true}}")
	flags := must(must(config.LoadPaths(ctx, []string{path})).Flags("flags"))
	before := flags.Snapshot()
	for range 3 {
		runtime.GC()
	}
	save(t, path, "flags: {f: {default: true, killed: true}}")
	eventually(t, "the kill arrives", func() bool { return !must(flags.Enabled("f", "a")) })
	runtime.GC()
	equal(t, must(before.Evaluate("f", "a")), config.Evaluation{Key: "f", CustomerID: "a", Value: true, Reason: config.FlagReasonDefault, Version: 1})
}

func TestEachGoroutineSeesItsOwnKillAndNoOlderVersion(t *testing.T) {
	cfg := openFile(t, "flags: {a: {}, b: {}, c: {}, d: {}}")
	flags := must(cfg.Flags("flags"))
	var racing sync.WaitGroup
	for key := range flags.List() {
		racing.Add(1)
		go func() {
			defer racing.Done()
			for n := range 200 {
				killed := n%2 == 0
				equal(t, flags.Kill(key, killed), nil)
				version, e := cfg.Version(), must(flags.Evaluate(key, "c"))
				equal(t, []bool{e.Reason == config.FlagReasonKillSwitch, e.Version >= version}, []bool{killed, true})
				if n%50 == 0 {
					runtime.GC()
				}
			}
		}()
	}
	racing.Wait()
}

func TestFlagArgumentsCrossIntact(t *testing.T) {
	flags := must(openFile(t, "flags: {}").Flags("flags"))
	definition := config.FlagDefinition{Default: true, Percentage: 0.29, Allow: []string{"é\x00"}, Deny: []string{"b"}, Description: "d"}
	check(t, flags.Set("a.b", definition))
	equal(t, flags.List(), map[string]config.FlagDefinition{"a.b": definition})
	for id, reason := range map[string]config.FlagReason{
		"é\x00": config.FlagReasonAllowList, "b": config.FlagReasonDenyList, "": config.FlagReasonDefaultAnonymous, "é": config.FlagReasonPercentage,
	} {
		equal(t, must(flags.Evaluate("a.b", id)).Reason, reason)
	}
	fails(t, errorOf(flags.Enabled("a.b", "\xff")), config.ReasonTypeMismatch, "", "customer id", "UTF-8")
	fails(t, flags.Set("f", config.FlagDefinition{Deny: []string{"\xff"}}), config.ReasonTypeMismatch, "", "customer id", "UTF-8")
	fails(t, flags.Set("f", config.FlagDefinition{Percentage: math.NaN()}), config.ReasonReloadRejected, "flags.f.percentage")
	fails(t, errorOf(flags.Enabled("absent", "a")), config.ReasonMissing, "flags.absent")
}

func TestFlagsAllocateNothing(t *testing.T) {
	flags := must(openFile(t, "flags: {f: {percentage: 50}}").Flags("flags"))
	equal(t, testing.AllocsPerRun(100, func() {
		must(flags.Enabled("f", "a"))
		must(flags.Snapshot().Evaluate("f", "a"))
	}), 0.0)
}

func TestTheRollbackCheckStreamsAndSurvivesAPanic(t *testing.T) {
	endless := func(yield func(int) bool) {
		for n := 0; yield(n); n++ {
		}
	}
	oldReader := func(n int) error {
		switch n {
		case 2:
			return errors.New("two")
		case 5:
			panic("five")
		}
		return nil
	}
	var found []config.Violation
	config.CheckRollback(endless, oldReader, nil)(func(v config.Violation) bool {
		found = append(found, v)
		return len(found) < 2
	})
	equal(t, found, []config.Violation{{Index: 2, Detail: "two"}, {Index: 5, Detail: "panic: five"}})
}

func TestAnIDKeepsItsSpellingThroughASourceThatWrapsAFile(t *testing.T) {
	path := writeFile(t, "app.yaml", "flags: {f: {deny: [007, 0x1F, 1.50, -5, 42]}}\nmodes: {allow: [007], owner: me}")
	cfg := must(loadFrom(funcSource{load: config.NewYamlFileSource(path).Load}))
	defer cfg.Close()
	equal(t, must(cfg.Flags("flags")).List()["f"].Deny, []string{"-5", "007", "0x1F", "1.50", "42"})
	equal(t, must(cfg.GetList("modes.allow")), []any{7})
}
