package config

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.dagstack.dev/config/internal/native"
)

// parallelResolves is how many calls one change has under way at a time.
const parallelResolves = 16

// ownSecrets is the secret sources that Go calls, not the core, in the order given.
type ownSecrets []ownSecretSource

type ownSecretSource struct {
	source     SecretSource
	scheme, id string
}

func (l *loader) addSecretSources() *Error {
	for i, source := range l.secretSources {
		if isNil(source) {
			return invalidArgument("secret source %d is nil", i)
		}
		call := native.Call{Op: native.AddSecretSource, Subject: l.layers}
		if builtIn := asBackend(source); builtIn != nil {
			opened, err := builtIn.open()
			if err != nil {
				return err
			}
			call.Other = opened.core
		} else {
			own := ownSecretSource{source, source.Scheme(), source.ID()}
			l.ownSecrets = append(l.ownSecrets, own)
			call.Args = call.Args.Text(own.scheme).Text(own.id)
		}
		if _, err := run(call); err != nil {
			return err
		}
	}
	return nil
}

// answer makes the calls of a [native.Resolve] request, side by side. None starts once ctx or lifetime has ended.
func (all ownSecrets) answer(ctx, lifetime context.Context, args native.Results) (joined native.Args) {
	answers := make([]native.Args, args.Count())
	var calls sync.WaitGroup
	turns := make(chan struct{}, parallelResolves)
	for i := range answers {
		source, path := all.withScheme(args.Text()), args.Text()
		answers[i] = failedSecret("it gave no answer")
		turns <- struct{}{}
		calls.Add(1)
		go func() {
			defer func() {
				if panicked := recover(); panicked != nil {
					answers[i] = failedSecret(fmt.Sprint("it panicked: ", panicked))
				}
				<-turns
				calls.Done()
			}()
			if ctx.Err() == nil && lifetime.Err() == nil {
				answers[i] = encodeSecret(source.Resolve(ctx, path))
			}
		}()
	}
	calls.Wait()
	for _, answer := range answers {
		joined = append(joined, answer...)
	}
	return joined
}

func (all ownSecrets) withScheme(scheme string) SecretSource {
	for _, own := range all {
		if own.scheme == scheme {
			return own.source
		}
	}
	return nil
}

// encodeSecret passes on only the text of an error, which the core masks. The error itself could hold the secret.
func encodeSecret(secret SecretValue, err error) native.Args {
	var known *Error
	switch {
	case errors.As(err, &known) && known != nil:
		return known.encode(native.Args{}.Tag(native.False))
	case err != nil:
		return failedSecret(fmt.Sprint(err))
	}
	var expiry int64
	if !secret.ExpiresAt.IsZero() {
		expiry = max(secret.ExpiresAt.UnixMicro(), 1)
	}
	return native.Args{}.Tag(native.String).Text(secret.Value).Text(secret.Version).Count(int(expiry))
}

func failedSecret(message string) native.Args {
	return native.Args{}.Tag(native.Unsupported).Text(message)
}

// fetchSecrets gives wanted back with its answers, or frees it.
func (e *engine) fetchSecrets(ctx context.Context, wanted *native.Object) (*native.Object, *Error) {
	if _, err := e.callWith(ctx, native.Call{Op: native.FetchSecrets, Other: wanted}); err != nil {
		wanted.Free()
		return nil, err
	}
	return wanted, nil
}
