package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"go.dagstack.dev/config"
)

// customSource is a source as a user would write it.
type customSource struct {
	id          string
	interpolate bool

	mutex           sync.Mutex
	tree            json.RawMessage
	failure         *string
	changed         func(config.Tree)
	watches, closes int
}

func (s *customSource) ID() string                 { return s.id }
func (s *customSource) Interpolate() bool          { return s.interpolate }
func (s *customSource) Format(f fmt.State, _ rune) { fmt.Fprint(f, s.id) }

func (s *customSource) Load(context.Context) (config.Tree, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.failure != nil {
		return nil, errors.New(*s.failure)
	}
	return decodeRaw(s.tree).(config.Tree), nil
}

func (s *customSource) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.closes++
	return nil
}

func (s *customSource) change(req request) {
	s.mutex.Lock()
	s.tree, s.failure = req.Tree, nil
	if message, fails := req.Fail.(string); fails {
		s.failure = &message
	}
	changed := s.changed
	s.mutex.Unlock()
	if req.Push && changed != nil {
		tree, _ := s.Load(context.Background())
		changed(tree) // nil after a failure, which has the library call Load
	}
}

func (s *customSource) calls() object {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return object{"watch": s.watches, "close": s.closes}
}

type watchedSource struct{ *customSource }

func (s watchedSource) Watch(_ context.Context, changed func(config.Tree)) (func(), error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.watches++
	s.changed = changed
	return nil, nil
}
